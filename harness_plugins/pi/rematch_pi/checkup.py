"""What `init` and `doctor` know about Pi."""

from rematch_harness_kit.pi_family import PI
from rematch_harness_kit.pi_family.checkup import FamilyCheckup
from rematch_pi.history import HISTORY


class PiCheckup(FamilyCheckup):
    host = program = PI
    history = HISTORY
    oldest = "1.11.0"
    # Under an older Node.js, npm installs a far older Pi without a word.
    upgrade = "npm install -g @earendil-works/pi-coding-agent@latest  # with Node.js 22.19 or later"


CHECKUP = PiCheckup()
