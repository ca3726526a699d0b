from rematch_core.api import Verifier, plugin_of

command = plugin_of(Verifier("command", f"{__package__}.command:verify"))
junit = plugin_of(Verifier("junit", f"{__package__}.junit:verify"))
recurrence = plugin_of(Verifier("recurrence", f"{__package__}.recurrence:verify"))
