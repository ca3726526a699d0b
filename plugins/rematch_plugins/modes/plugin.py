from rematch_core.api import HookMode, plugin_of


def _mode(name: str, listens: tuple[str, ...], needs: str, prepare: str = "") -> object:
    settings, handler = f"{__package__}.settings:{name.title()}", f"{__package__}.{name}:{name.title()}"
    return plugin_of(HookMode(name, settings, handler, listens, frozenset({needs}), prepare))


block = _mode("block", ("call",), "deny")
stuck = _mode("stuck", ("input", "call"), "deny")
truncate = _mode("truncate", ("request",), "rewrite-request")
retrieve = _mode("retrieve", ("input", "call", "request"), "add-context", f"{__package__}.indexing:index_entry")
require = _mode("require", ("input", "call", "turn_end", "abort"), "continue-turn")
