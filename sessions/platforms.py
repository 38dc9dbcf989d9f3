"""The places where conversations happen, by the names that their users know. Checked against Hermes 0.19."""

from hermes_web.message import Message, msg

_NAMES: dict[str, Message | str] = {
    "cli": msg("Terminal"),
    "tui": msg("Terminal (full screen)"),
    "desktop": msg("Desktop app"),
    "acp": msg("Code editor"),
    "cron": msg("Scheduled job"),
    "subagent": msg("Subagent"),
    "curator": msg("Curator"),
    "tool": msg("Another program"),
    "local": msg("This machine"),
    "unknown": msg("Unknown"),
    "email": msg("E-mail"),
    "sms": msg("Text message"),
    "weixin": msg("WeChat"),
    "wecom": msg("WeCom"),
    "wecom_callback": msg("WeCom app"),
    "feishu": msg("Feishu"),
    "dingtalk": msg("DingTalk"),
    "yuanbao": msg("Yuanbao"),
    "qqbot": "QQ",
    "line": "LINE",
    "irc": "IRC",
    "whatsapp": "WhatsApp",
    "whatsapp_cloud": "WhatsApp Business",
    "bluebubbles": "iMessage",
    "homeassistant": "Home Assistant",
    "msgraph_webhook": "Microsoft 365",
    "api_server": "API",
    "webui": "Web UI",
}
COMMON = ("cli", "weixin", "wecom", "feishu", "dingtalk", "qqbot", "telegram", "discord", "slack", "whatsapp")
"""Those that a form offers even before a conversation has come from them."""


def platform_name(source: str) -> Message | str:
    """Return the name of a conversation's source. Most are brands, which only lack their capitals."""
    return _NAMES.get(source) or (source.replace("_", " ").title() if source.islower() else source)
