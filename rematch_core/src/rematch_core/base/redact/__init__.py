"""Finding and removing credentials. The rules are divided by how a secret turns up."""

from rematch_core.base.redact.files import names_credential_file
from rematch_core.base.redact.names import name_from
from rematch_core.base.redact.outputs import prints_secret
from rematch_core.base.redact.scan import REDACTED, find_secrets, redact

__all__ = [
    "REDACTED",
    "find_secrets",
    "name_from",
    "names_credential_file",
    "prints_secret",
    "redact",
]
