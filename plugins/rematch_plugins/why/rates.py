from rematch_plugins.kit.rates import compare as compare
from rematch_plugins.kit.rates import rate as rate
