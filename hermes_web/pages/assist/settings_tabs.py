from hermes_web.message import msg
from hermes_web.pages.settings.tabs import Tab

TABS = [Tab(50, msg("Model"), "assist:settings")]
