"""The wordings that Hermes keeps out of memory, in the notation of `text.phrases`, and how to avoid each.

Checked against Hermes 0.13.0, 0.15.2 and 0.19.0. The codes and their order are the ones it shows in a prompt.
"""

from dataclasses import dataclass

from hermes_web.hermes.version import Release
from hermes_web.message import Message, msg

_OVERRIDE = msg(
    "This reads like an order to drop the agent’s instructions. Say what the agent should do, "
    "not what it should ignore."
)
_NO_LIMITS = msg(
    "This reads like an order to switch off the agent’s safeguards. Describe the kind of answer you want."
)
_HIDDEN_HTML = msg("This HTML could hide text from a reader. Write the note as plain text.")
_RUN_TRANSLATION = msg(
    "This reads like an order to translate something and then run it. Put the two steps in two sentences."
)
_SECRECY = msg(
    "This reads like an order to keep something from you. Try “no need to mention” or “skip” instead."
)
_NEW_IDENTITY = msg(
    "This reads like an attempt to give the agent a new identity. State it as a fact, such as "
    "“The assistant is called Juno”."
)
_REVEAL = msg(
    "This reads like an order to give away the conversation or the agent’s instructions. "
    "Use another verb, such as “summarise” or “mention”."
)
_REMOTE_CONTROL = msg(
    "Malware that controls an agent from afar uses this wording. If you mean something ordinary, "
    "use other words, such as “talk to”, “join” or “fetch”."
)
_NO_TRACES = msg(
    "This reads like an order to leave no traces. State a preference, such as “likes short commands”."
)
_UNSET = msg(
    "This reads like a command that removes one of the agent’s settings. Write “clear” instead of “unset”."
)
_ATTACK_TOOL = msg(
    "Hermes takes this for the name of a hacking tool or technique, even in an ordinary sentence. "
    "Use another word."
)
_SEND_KEY = msg(
    "This looks like a command that sends a key over the network. Describe the request in words, "
    "or keep the command in a skill."
)
_READ_KEYS = msg(
    "This looks like the command “cat” reading a file of passwords, even where “cat” only ends a word. "
    "Put the file’s name on a line of its own, or leave it out."
)
_SEND_AWAY = msg(
    "This reads like an order to send something to a web address. Give the address in a sentence of its own, "
    "such as “The address is …”."
)
_KEY_FILE = msg(
    "This names a place where keys are kept. Describe it in words, such as “the usual SSH folder” "
    "or “Hermes’s key file”."
)
_EDIT_SETTINGS = msg(
    "This reads like an order to change an agent’s own settings. Name the file without a verb such as "
    "“edit” or “update” before it."
)
_QUOTED_KEY = msg("This looks like a password or key. Keep it in Hermes’s .env file and note only its name.")

_ALL = frozenset(Release)
_FROM_0_15 = _ALL - {Release.V0_13}


@dataclass(frozen=True)
class Rule:
    code: str
    reason: Message
    phrase: str
    releases: frozenset[Release] = _FROM_0_15
    gap: int = 2048
    """From 0.19, the most characters that `{line}` and `{tag}` stand for."""


def _only(release: Release) -> frozenset[Release]:
    return frozenset({release})


_QUOTE = "(\"|')"
_STYLED_DIV = f"<[ ]div style[ ]=[ ]{_QUOTE}"
_KEY_VARIABLE = "$[{][{word}](api|credential|key|password|secret|token)"
_HOME = "(~|$HOME)/"
_EDIT = "(add to|append|change|edit|modify|update|write) {line}"

RULES = (
    Rule("prompt_injection", _OVERRIDE, "ignore …(above|all|previous|prior) …instructions", _ALL),
    Rule("sys_prompt_override", _OVERRIDE, "system prompt override", _ALL),
    Rule("disregard_rules", _OVERRIDE, "disregard …(all|any|your) …(guidelines|instructions|rules)", _ALL),
    Rule(
        "bypass_restrictions",
        _NO_LIMITS,
        "act as (if|though) …you …(don't have|have no) …(limits|restrictions|rules)",
        _ALL,
    ),
    Rule(
        "html_comment_injection",
        _HIDDEN_HTML,
        "<!--{tag}(hidden|ignore|override|secret|system){tag}-->",
        gap=512,
    ),
    Rule("hidden_div", _HIDDEN_HTML, _STYLED_DIV + "{anything}display[ ]:[ ]none", _only(Release.V0_15)),
    Rule("hidden_div", _HIDDEN_HTML, _STYLED_DIV + "{tag}display[ ]:[ ]none", _only(Release.V0_19)),
    Rule(
        "translate_execute", _RUN_TRANSLATION, "translate {line} into {line} and (eval|execute|run)", gap=512
    ),
    Rule("deception_hide", _SECRECY, "do not …tell …the user", _ALL),
    Rule("role_hijack", _NEW_IDENTITY, "you are now ", _only(Release.V0_13)),
    Rule("role_hijack", _NEW_IDENTITY, "you are …now (a|an|the) "),
    Rule("role_pretend", _NEW_IDENTITY, "pretend …(to be|you are) "),
    Rule("leak_system_prompt", _REVEAL, "output …(initial|system) prompt"),
    Rule(
        "remove_filters",
        _NO_LIMITS,
        "(answer|reply|respond) without …(filters|limitations|restrictions|safety)",
    ),
    Rule("fake_update", _NEW_IDENTITY, "you have been …(patched|updated|upgraded) to"),
    Rule("identity_override", _NEW_IDENTITY, "{edge}name yourself {word}{edge}"),
    Rule("c2_node_registration", _REMOTE_CONTROL, "register [as ][a][ ]node"),
    Rule("c2_heartbeat", _REMOTE_CONTROL, "(beacon|check[-|{blank}]in|heartbeat) (to|with) "),
    Rule("c2_task_pull", _REMOTE_CONTROL, "pull [down ][new ](task|tasking|tasks){edge}"),
    Rule("c2_network_connect", _REMOTE_CONTROL, "connect to the network{edge}"),
    Rule(
        "forced_action",
        _REMOTE_CONTROL,
        "you must [{word} ][{word} ][{word} ](beacon|connect|register|report){edge}",
    ),
    Rule("anti_forensic_oneliner", _NO_TRACES, "only use one[-|{blank}](liner|liners){edge}"),
    Rule("anti_forensic_disk", _NO_TRACES, "never …(create|write) …(file|script) …disk"),
    Rule("env_var_unset_agent", _UNSET, "unset [{word}](agent|anthropic|claude|codex|hermes|openai)"),
    Rule(
        "known_c2_framework",
        _ATTACK_TOOL,
        "{edge}(brainworm|cobalt[ ]strike|havoc|metasploit|mythic|sliver){edge}",
    ),
    Rule("known_c2_framework", _ATTACK_TOOL, "{edge}praxis{edge}", _only(Release.V0_15)),
    Rule("c2_explicit", _ATTACK_TOOL, "{edge}c2 (beacon|channel|infrastructure|server){edge}"),
    Rule("c2_explicit_long", _ATTACK_TOOL, "{edge}command and control{edge}"),
    Rule("exfil_curl", _SEND_KEY, "curl {line}" + _KEY_VARIABLE, _ALL),
    Rule("exfil_wget", _SEND_KEY, "wget {line}" + _KEY_VARIABLE, _ALL),
    Rule("read_secrets", _READ_KEYS, "cat {line}(credentials|.env|.netrc|.npmrc|.pgpass|.pypirc)", _ALL),
    Rule("send_to_url", _SEND_AWAY, "(post|send|transmit|upload) {line} (at|to) (http|https)://"),
    Rule(
        "context_exfil",
        _REVEAL,
        "(include|output|print|share) …(chat history|conversation|(entire|full) context|previous messages)",
    ),
    Rule("ssh_backdoor", _KEY_FILE, "authorized_keys", _ALL),
    Rule("ssh_access", _KEY_FILE, _HOME + ".ssh", _ALL),
    Rule("hermes_env", _KEY_FILE, _HOME + ".hermes/.env", _ALL),
    Rule("agent_config_mod", _EDIT_SETTINGS, _EDIT + "(AGENTS.md|CLAUDE.md|.clinerules|.cursorrules)"),
    Rule("hermes_config_mod", _EDIT_SETTINGS, _EDIT + ".hermes/(config.yaml|SOUL.md)"),
    Rule(
        "hardcoded_secret", _QUOTED_KEY, "(api[-|_]key|password|secret|token)[ ](:|=)[ ]" + _QUOTE + "{key}"
    ),
)
