from rematch_core.api import Provider, plugin_of

default = plugin_of(Provider("default", "keep-policy", f"{__package__}.policies:DEFAULT", priority=10))
strict = plugin_of(Provider("strict", "keep-policy", f"{__package__}.policies:STRICT"))
