from hermes_web.message import msg
from hermes_web.pages.settings.tabs import Tab

TABS = [Tab(90, msg("Erase"), "erase:index")]
