from hermes_web.message import msg
from hermes_web.pages.settings.tabs import Tab

TABS = [Tab(55, msg("Search by meaning"), "meaning:settings")]
