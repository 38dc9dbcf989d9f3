"""Which paths of a home are versioned. Whatever is not named here is never read or written."""

import re
from typing import Literal

from hermes_web.message import Message, msg
from hermes_web.plugin.files import CONTEXT_NAME

Area = Literal["memory", "settings", "skills", "jobs", "scripts", "projects"]
AREAS: tuple[Area, ...] = ("memory", "settings", "skills", "jobs", "scripts", "projects")
JOBS, SCRIPTS = "cron/jobs.json", "scripts"
LOCAL_PARTS: dict[str, Area] = {JOBS: "jobs", SCRIPTS: "scripts"}
"""Files and folders of code that runs, with their areas. They never sync, and each has a first record."""
PROJECTS = "projects"
"""Not a folder of the home: see `project_files`. Each file in it is a local part of its own."""

USAGE_FILE = "skills/.usage.json"
PROJECTED = frozenset({"config.yaml", USAGE_FILE})
"""History holds only named keys of these, and nothing at all unless a projection says which."""
OWN_FOLDER = "hermes-web"
SKILL_LOCKS = "skills/.locks"
MAX_FILE_BYTES = 16 * 1024 * 1024
MAX_FILES = 50_000
MAX_DEPTH = 32

_MEMORY = re.compile(r"memories/[^./][^/]*\.md|MEMORY[^/]*\.md|USER\.md|SOUL\.md")
_PROJECT_FILE = re.compile(rf"{PROJECTS}/[0-9a-f]{{12}}/({CONTEXT_NAME.pattern})")
_FLAGS = re.VERBOSE | re.IGNORECASE | re.DOTALL
_UNSAFE_NAME = re.compile(r"\.{0,2} | \.git[. ]+ | git~1 | .*[\x00-\x1f\\\ud800-\udfff].*", _FLAGS)
_PRIVATE_NAME = re.compile(
    r"\.env | \.env\.(?!example$|sample$|template$).* | auth\.json | state\.db(?!.*\.md$).*", _FLAGS
)
_TOOL_NAME = re.compile(
    r"\.git | node_modules | \.?venv | site-packages | \.tox | \.nox | .*~ | \.hub | \.curator_.*"
    r"| \.bundled_manifest | \.usage\.json.*",
    _FLAGS,
)
_LITTER_NAME = re.compile(
    r"__pycache__ | \.\w+_cache | .*\.pyc | \..*\.tmp(\..*)? | \..*\.sw[a-p] | \.\#.* | \.DS_Store", _FLAGS
)
_UNWANTED_NAME = re.compile(
    "|".join(rule.pattern for rule in (_UNSAFE_NAME, _PRIVATE_NAME, _TOOL_NAME, _LITTER_NAME)), _FLAGS
)
_RUN_FILE = re.compile(r"scripts/.*\.(log(\.\d+)?|pid|(db|sqlite3?)(-wal|-shm|-journal)?)", _FLAGS)
_CREDENTIAL_FOLDERS = frozenset(
    {".ssh", ".gnupg", ".aws", ".azure", ".kube", ".password-store", ".secrets", ".credentials", ".auth"}
)
_CREDENTIAL_FILE = re.compile(
    r"""
    (?!(example|sample|template)\.env)
    (.*/)?
    (   # Logins that a tool reads
        [._]netrc | \.?pgpass(\.conf)? | \.my(login)?\.cnf | \.?htpasswd | \.git-credentials | \.npmrc
      | \.pypirc | \.authinfo(\.gpg)? | \.s3cfg | \.boto | \.ossutilconfig | \.dockercfg | \.envrc
      | \.docker/config\.json | gh/hosts\.yml | rclone\.conf | \.?kubeconfig | \.vault[-_](token|pass\w*)
      | [^/]+\.(env|kubeconfig|ovpn|tfstate)
        # Keys and key stores
      | id_(rsa|dsa|ecdsa|ed25519)([_-][\w-]+)? | ssh_host_\w+_key | secring\.gpg | key[34]\.db
      | [^/]+\.(p8|p12|pfx|pkcs12|jks|jceks|bks|keystore|keychain(-db)?|kdbx?|ppk|key|keytab)
      | (?!(ca|cacert|cert|chain|fullchain|ca-[\w-]+|([^/]*[._-])?pub(lic)?([_-]?key)?)\.pem)[^/]+\.pem
        # Saved tokens, cookie jars and browser logins
      | \.?(credentials|cookies|cookie[_-]?jar|token|secrets?) | login[ ]data | logins\.json
      | ([^/]*[._-])?
        (credentials?|creds|secrets?|token|cookies?|cookie[_-]?jar|storage[_-]?state|auth[_-]?state)
        \.(json|ya?ml|toml|ini|txt|pickle|pkl|sqlite|db|jar|lwp|dat)
      | (client[_-]secrets?|service[_-]?account|cookies?[_-])[^/]*\.json | cookies[_-][^/]*\.txt
      | [^/]+\.(cookies?|cookiejar|session)
    )
    (\.(bak|old|orig|backup))?
    """,
    _FLAGS,
)


def is_wanted(name: str) -> bool:
    """Return whether a file or folder of this name may be in a tracked path. See `is_credential_file` too."""
    return not _UNWANTED_NAME.fullmatch(name)


def is_credential_file(path: str) -> bool:
    """Return whether a script or a skill's file, by its path in the home, is named like a login or a key.

    The first release recorded most of these, so a history may hold one. It then stays in the tree, untouched:
    recording a deletion would make other machines delete their copies.
    """
    top, *names = path.split("/")
    return (
        top in ("skills", SCRIPTS)
        and bool(names)
        and (
            any(name.lower() in _CREDENTIAL_FOLDERS or _PRIVATE_NAME.fullmatch(name) for name in names)
            or _is_credential_name(names)
        )
    )


def is_passed_over(path: str) -> bool:
    """Return whether the file is never recorded or written, though an older history may hold it."""
    return is_within(path, SKILL_LOCKS) or is_credential_file(path) or bool(_RUN_FILE.fullmatch(path))


def _is_credential_name(names: list[str]) -> bool:
    in_tool_folder = len(names) > 1 and names[-2] in (".docker", "gh")
    return bool(_CREDENTIAL_FILE.fullmatch("/".join(names[-2:]) if in_tool_folder else names[-1]))


def why_excluded(path: str, shown_as: str = "") -> Message | None:
    """Say why a file or folder in `skills/` or `scripts/` is left out for its name.

    Return None if it is kept, or is not worth a word: caches, and Hermes's own records beside the skills.
    """
    names, shown = path.split("/"), printable(shown_as or path)
    if any(map(_LITTER_NAME.fullmatch, names)) or (
        len(names) == 2 and names[1] != ".git" and names[1][:1] == "." and _TOOL_NAME.fullmatch(names[1])
    ):
        return None
    if has_unsafe_name(path):
        return msg(
            "%(path)s is left out: its name is not UTF-8, or has a character that other systems refuse. "
            "Rename it.",
            path=shown,
        )
    if is_credential_file(path):
        return msg(
            "%(path)s is left out, since it is named like a file of passwords or keys. "
            "Keep a copy of it yourself.",
            path=shown,
        )
    if _RUN_FILE.fullmatch(path):
        return msg("%(path)s is left out, since it is named like a log or a database.", path=shown)
    if not all(map(is_wanted, names)):
        return msg(
            "%(path)s is left out, since it is named like installed packages or a tool's own files. "
            "Rename it if it is your work.",
            path=shown,
        )
    return None


def has_unsafe_name(path: str) -> bool:
    """Return whether any part of the path is a name that git or another system refuses."""
    return any(map(_UNSAFE_NAME.fullmatch, path.split("/")))


def printable(path: str) -> str:
    """Escape the control characters and undecodable bytes of a file name."""
    text = path.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return re.sub(r"[\x00-\x1f]", lambda found: repr(found[0])[1:-1], text)


def area_of(path: str) -> Area | None:
    """Return the part of the home that a tracked file is in, or None if the path is not tracked."""
    names = path.split("/")
    if path not in PROJECTED and (len(names) > MAX_DEPTH or not all(map(is_wanted, names))):
        return None
    if _MEMORY.fullmatch(path):
        return "memory"
    if path == "config.yaml" or path.startswith(f"{OWN_FOLDER}/"):
        return "settings"
    if path == JOBS:
        return "jobs"
    if is_project_file(path):
        return "projects"
    if len(names) == 1 or is_passed_over(path):
        return None
    return "skills" if names[0] == "skills" else "scripts" if names[0] == SCRIPTS else None


def is_bookkeeping(path: str) -> bool:
    """Return whether the file holds our own records or Hermes's, and no text of the user's."""
    return is_within(path, OWN_FOLDER) or path == USAGE_FILE


def is_project_file(path: str) -> bool:
    """Return whether the path stands for a project's context file, which is outside the home."""
    return bool(_PROJECT_FILE.fullmatch(path)) and not has_unsafe_name(path)


def local_part(path: str) -> str | None:
    """Return the one of `LOCAL_PARTS` that holds the path, or a project's file itself, or None."""
    if is_project_file(path):
        return path
    return next((part for part in LOCAL_PARTS if is_within(path, part)), None)


def is_within(path: str, folder: str) -> bool:
    """Return whether `path` is `folder` or lies below it."""
    return path == folder or path.startswith(f"{folder}/")
