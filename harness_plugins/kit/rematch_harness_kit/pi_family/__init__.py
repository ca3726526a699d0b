"""What Pi and its fork omp share: the session format, the extension, and the translation of its
events.

Quirks noted here were seen on Pi 1.11.0 and omp 18.2.3 and 19.9.4.
"""

#: The names of the two harnesses.
PI = "pi"
OMP = "omp"
#: Both hosts read it, so both may be installed into one folder.
AGENT_FOLDER_VARIABLE = "PI_CODING_AGENT_DIR"
SESSION_FOLDER_VARIABLE = "PI_CODING_AGENT_SESSION_DIR"
CAPABILITIES = frozenset(
    {"deny", "add-context", "call-context", "continue-turn", "rewrite-request"}
    | {"approval-dialog", "tool"}
)
#: By host, the variable that it gives the model's shell.
SHELL_MARKS = {PI: "PI_SESSION_ID", OMP: "OMPCODE"}
