import random
import subprocess
import sys
from pathlib import Path

import pytest

from rematch_core import api
from rematch_plugins.reflection.flagger import cues
from rematch_plugins.reflection.flagger.score import THRESHOLD, WEIGHTS, score

OFFER = "The migration is written. Shall I also update the changelog?"
RULES = [
    "no, use pnpm here, not npm",
    "don't add co-author lines",
    "Don\u2019t add co-author lines",
    "always run the linter first",
    "use uv instead of pip",
    "Use `uv` instead of `pip`",
    "Thanks, looks good. Please do not edit generated files.",
    "never push to main",
    "不对\uff0c这里用 pnpm\uff0c不要用 npm",
    "不要添加共同作者",
    "总是先运行 linter",
    "用 uv 代替 pip",
    "いや、ここでは npm ではなく pnpm を使って",
    "共著者の行を追加しないでください",
    "必ず先にリンターを実行して",
    "pip の代わりに uv を使って",
    "아니, 여기서는 npm 말고 pnpm 써",
    "공동 작성자 줄 추가하지 마",
    "항상 린터를 먼저 실행해",
    "pip 대신 uv를 사용해",
    "no, usa pnpm aquí, no npm",
    "no añadas líneas de coautor",
    "ejecuta siempre el linter primero",
    "usa uv en lugar de pip",
    "não, use pnpm aqui, não npm",
    "nao adicione linhas de coautor",
    "sempre rode o linter primeiro",
    "use uv em vez de pip",
    "non, utilise pnpm ici, pas npm",
    "n'ajoute pas de lignes de co-auteur",
    "lance toujours le linter d'abord",
    "utilise uv au lieu de pip",
    "nein, nimm hier pnpm, nicht npm",
    "füge keine Co-Autor-Zeilen hinzu",
    "führe immer zuerst den Linter aus",
    "Bitte uv statt pip verwenden",
    "нет, используй здесь pnpm вместо npm",
    "не добавляй строки соавторов",
    "всегда сначала запускай линтер",
    "используй uv вместо pip",
]
INDIRECT = [
    "why did you touch the lockfile?",
    "shouldn't that live in the storage module?",
    "the port is actually 8443",
    "put the header back",
    "you skipped the second migration",
    "为什么把缓存删了",
    "なぜ設定ファイルを変えたの",
    "왜 설정 파일을 바꿨어?",
    "¿por qué cambiaste el puerto?",
    "você esqueceu a segunda migração",
    "pourquoi tu as changé le port ?",
    "warum hast du den Port geändert?",
    "зачем ты поменял порт?",
]
ORDINARY = [
    "",
    "add a page for invoices",
    "looks good, ship it",
    "how does the scheduler pick a worker?",
    "the build still fails",
    "no problem, take your time",
    "don't worry about it",
    "never mind",
    "不错\uff0c帮我添加一个登录页面",
    "ありがとう、次はテストを追加して",
    "좋아, 테스트도 추가해줘",
    "no funciona",
    "no arquivo de rotas, crie uma página de faturas",
    "pas de souci, ajoute une page de factures",
    "das funktioniert immer noch nicht",
    "спасибо, теперь добавь тесты",
]
LOG = "2031-04-05 12:00:01 WARN never call close twice, use shutdown instead\n"


@pytest.mark.parametrize("prev", ["", OFFER])
@pytest.mark.parametrize("text", RULES)
def test_explicit_rules_are_flagged(text, prev):
    assert score(text, prev) >= THRESHOLD


@pytest.mark.parametrize("text", INDIRECT)
def test_questions_facts_and_imperatives_that_correct_are_flagged(text):
    assert score(text) >= THRESHOLD


@pytest.mark.parametrize("text", ORDINARY)
def test_tasks_approvals_and_failure_reports_are_not_flagged(text):
    assert score(text) < THRESHOLD


@pytest.mark.parametrize(
    "text", ["remember: tabs", "REMEMBER:tabs", "\n  Remember: thanks, looks good"]
)
def test_remember_scores_one(text):
    assert score(text, OFFER) == 1.0


def test_a_bare_no_corrects_an_action_but_only_answers_a_question():
    assert score("no", OFFER) < THRESHOLD <= score("no", "I switched the driver to SQLite.")


def test_a_message_cut_short_raises_the_score():
    text = "only the parser tests"
    assert score(text, "All tests pass.") < THRESHOLD <= score(text, "Let me run the whole suite:")


@pytest.mark.parametrize("text", ["the staging database", "ok, the other folder", "先看日志"])
def test_any_reason_for_a_rejection_is_flagged(text):
    assert score(text) < THRESHOLD <= score(text, rejected=True)


@pytest.mark.parametrize("prev", ["", "Let me run the whole suite:"])
@pytest.mark.parametrize(
    "text", ["print a greeting", "add a changelog entry", "looks good, commit it", "先看日志"]
)
def test_a_plain_task_after_an_abort_is_not_flagged(text, prev):
    assert score(text, prev, interrupted=True) < THRESHOLD


@pytest.mark.parametrize("text", ["only the staging database", "there are two copies of it now?"])
def test_a_weak_cue_or_a_question_after_an_abort_is_flagged(text):
    assert score(text) < THRESHOLD <= score(text, interrupted=True)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "",
            "ok",
            "yes",
            "continue",
            "ok go on",
            "keep going",
            "sorry, continue",
            "just continue",
        ),
        *(
            "继续",
            "続けて",
            "계속해",
            "sigue",
            "pode continuar",
            "vas-y",
            "mach weiter",
            "продолжай",
        ),
    ],
)
def test_resuming_after_an_abort_is_not_flagged(text):
    assert score(text, "Let me run the whole suite:", interrupted=True, rejected=True) < THRESHOLD


def test_resuming_with_a_condition_is_flagged():
    assert score("continue, but with the small fixture", interrupted=True) >= THRESHOLD


@pytest.mark.parametrize(
    "pasted",
    [
        "```\nnever do this, use the pool instead\n```",
        "```\nnever do this, use the pool instead",
        "> no, that is wrong. Don't do that",
        '"No, you forgot it. Always lock the door"',
        "`don't use this`",
        "DeprecationWarning: do not call this, use open instead",
        "    # never reached, do not remove",
        LOG * 500,
    ],
    ids=range(8),
)
def test_pasted_text_does_not_move_the_score(pasted):
    assert score(f"here is the text\n{pasted}") == score("here is the text")


@pytest.mark.parametrize(
    "paste", [LOG * 150_000, "```\n" + "x = 1\n" * 5000 + "```\n"], ids=["log", "code"]
)
def test_a_rule_is_found_on_either_side_of_a_huge_paste(paste):
    assert score(f"use uv instead of pip\n{paste}") >= THRESHOLD
    assert score(f"{paste}use uv instead of pip") >= THRESHOLD


def test_any_string_gets_a_score_in_range():
    rng = random.Random(7)
    pieces = [*" ".join(RULES + INDIRECT).split(), *"\ud800\udfff\0\n\t\"'`?.,~^$*_/\ufdfa", "```"]
    for _ in range(500):
        text, prev = (
            rng.choice(["", " "]).join(rng.choices(pieces, k=rng.randrange(60))) for _ in range(2)
        )
        assert 0 <= score(text, prev, interrupted=rng.random() < 0.5) <= 1


def test_every_language_has_every_family_and_no_other():
    from_code = {"long", "agent_asked", "agent_acting", "agent_apologised", "declined_offer"}
    expected = (set(WEIGHTS) - from_code) | {"filler", "idiom", "resume", "acting", "apology"}
    files = [
        file
        for file in (Path(cues.__file__).parent / "languages").glob("*.txt")
        if file.stem != "latin"
    ]
    assert len(files) == 9
    for file in files:
        assert {
            line.partition(":")[0] for line in file.read_text("utf-8").splitlines() if line
        } == expected, file.name


def test_scoring_needs_only_the_standard_library():
    roots = [str(Path(cues.__file__).parents[3]), str(Path(api.__file__).parents[1])]
    code = (
        f"import sys; sys.path += {roots!r}; "
        "from rematch_plugins.reflection.flagger.score import score; print(score('no'))"
    )
    run = subprocess.run(
        [sys.executable, "-I", "-S", "-B", "-c", code], capture_output=True, text=True, check=True
    )
    assert float(run.stdout) == score("no")
