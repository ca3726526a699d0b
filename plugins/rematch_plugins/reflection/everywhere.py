"""Whether the user's words ask for a rule in all their repositories."""

import re

_PLACE = r"(?:repo(?:sitor(?:y|ies))?s?|projects?|codebases?)"
_EVERYWHERE = re.compile(
    rf"""\b(?:in|for|across)\s(?:every|each|any|all(?:\sof)?(?:\smy|\sour|\sthe)?)\s{_PLACE}\b
        (?!\s(?:folder|director|file|module|package|under\b))
    |\b(?:everywhere)\b(?!\s(?:in|inside|within|on|under|that|where|you)\b)
    |\b(?:whatever|no\smatter|regardless\sof)\s(?:the|which|what)\s{_PLACE}\b
    |\btous\s(?:les|mes)\s(?:projets|dépôts|repos)\b|\bpartout\b(?!\s(?:dans|où))
    |\b(?:allen|jedem)\s(?:meinen\s)?(?:projekt(?:en)?|repos?|repositor\w+)\b|\büberall\b(?!\s(?:im|in|wo)\b)
    |\btodos\s(?:los|mis|os|meus|os\smeus)\s(?:proyectos|projetos|repos|reposit[oó]rios)\b
    |\ben\stodas\spartes\b|\bem\stodo\s(?:o\s)?lugar\b
    |во\sвсех\s(?:моих\s)?(?:проектах|репозиториях)|\bвезде\b
    |(?:所有|每个|每個|任何)的?(?:项目|專案|仓库|倉庫|\s?repo)
    |(?:すべて|全て|どの)の?(?:プロジェクト|リポジトリ)|모든\s?(?:프로젝트|저장소|레포)""",
    re.IGNORECASE | re.VERBOSE,
)
#: As in "not in every repo".
_DENIED = re.compile(r"\b(?:not|pas|nicht|no|não|не)\s(?:(?:in|dans|en|em)\s)?$", re.IGNORECASE)
#: As in "don't add comments everywhere", where it means all over the code.
_ALL_OVER = re.compile(
    r"\b(?:don['’]?t|do not|never|stop|avoid|no need|should(?:n['’]t| not))\b"
    r"(?:[^,;:.!?(—–]|\.\w)*(?<![,;:.!?—–-]) everywhere\b",
    re.IGNORECASE,
)
_ONE_REPOSITORY = re.compile(rf"\b(?:here|this\s{_PLACE})\b", re.IGNORECASE)


def says_everywhere(words: str) -> bool:
    if _ONE_REPOSITORY.search(words):
        return False
    words = _ALL_OVER.sub("", words)
    found = _EVERYWHERE.finditer(words)
    return any(not _DENIED.search(words[: phrase.start()][-20:]) for phrase in found)


def without_everywhere(words: str) -> str:
    """The rule alone, if the words ask for it in all repositories."""
    if not says_everywhere(words):
        return words
    rest = " ".join(_EVERYWHERE.sub("", words).split())
    return re.sub(r"[\s,]+(?=[,.]|$)", "", rest).lstrip(",: ")
