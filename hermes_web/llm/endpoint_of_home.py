"""The endpoint that a home configures, as Hermes 0.19 reads it. Where Hermes would guess, we do not."""

import io
import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from hermes_web.errors import Invalid
from hermes_web.hermes import config, small_files
from hermes_web.hermes.home import Home
from hermes_web.llm.endpoint import NoEndpoint, valid_key, valid_model, valid_url
from hermes_web.message import msg


class Vendor(NamedTuple):
    url: str
    url_variable: str
    key_variables: tuple[str, ...]


def _vendor(url: str, prefix: str, *other_keys: str) -> Vendor:
    return Vendor(url, f"{prefix}_BASE_URL", (f"{prefix}_API_KEY", *other_keys))


VENDORS = {
    "openrouter": _vendor("https://openrouter.ai/api/v1", "OPENROUTER"),
    "openai-api": _vendor("https://api.openai.com/v1", "OPENAI"),
    "deepseek": _vendor("https://api.deepseek.com/v1", "DEEPSEEK"),
    "alibaba": _vendor("https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "DASHSCOPE"),
    "zai": _vendor("https://api.z.ai/api/paas/v4", "GLM", "ZAI_API_KEY", "Z_AI_API_KEY"),
    "kimi-coding": _vendor("https://api.moonshot.ai/v1", "KIMI", "KIMI_CODING_API_KEY"),
    "kimi-coding-cn": Vendor("https://api.moonshot.cn/v1", "", ("KIMI_CN_API_KEY",)),
    "xiaomi": _vendor("https://api.xiaomimimo.com/v1", "XIAOMI"),
    "xai": _vendor("https://api.x.ai/v1", "XAI"),
    "nvidia": _vendor("https://integrate.api.nvidia.com/v1", "NVIDIA"),
    "ollama-cloud": _vendor("https://ollama.com/v1", "OLLAMA"),
    "huggingface": Vendor("https://router.huggingface.co/v1", "HF_BASE_URL", ("HF_TOKEN",)),
    "lmstudio": _vendor("http://127.0.0.1:1234/v1", "LM"),
}
"""Those that take a key and speak OpenAI's chat protocol."""
_CUSTOM = ("", "auto", "custom", "ollama", "vllm", "llamacpp", "llama.cpp", "llama-cpp")
_Section = Mapping[str, object]


def find(home: Home) -> tuple[str, str, str]:
    """The address, the model and the key. Variables come from the home's .env alone."""
    settings = config.read(home)
    if settings.problem:
        raise NoEndpoint(settings.problem)
    variables = _variables(home)
    main = {name: settings.get(f"model.{name}") for name in ("provider", "base_url", "api_key", "api_mode")}
    provider = _text(main, variables, "provider").lower()
    named = None if provider in VENDORS else _named(settings, provider)
    url, key = _of_named(named, variables) if named else _of_main(main, provider, variables)
    names = {name: settings.get(name) for name in ("model.default", "model.model", "model")}
    model = _text(names, variables, *names) or _text(named or {}, variables, "default_model", "model")
    is_other = _text(named or main, variables, "api_mode", "transport") == "anthropic_messages"
    if is_other or re.search(r"/anthropic(/v1)?/?$", url) or (not url and provider not in _CUSTOM):
        raise NoEndpoint(
            msg(
                "Hermes reaches “%(provider)s” through a login or a protocol that hermes-web does not use. "
                "Set an OpenAI-compatible endpoint in the model settings.",
                provider=provider or "custom",
            )
        )
    if not url or not model:
        raise NoEndpoint(
            msg("Hermes's config.yaml names no endpoint with a model. Set one in the model settings.")
        )
    try:
        url = valid_url(url)
        return url, valid_model(model), valid_key(key or _key_for_host(url, variables))
    except Invalid as invalid:
        message = msg("The endpoint in config.yaml cannot be used. %(reason)s", reason=invalid.message)
        raise NoEndpoint(message) from None


def _of_main(main: _Section, provider: str, variables: Mapping[str, str]) -> tuple[str, str]:
    url = _text(main, variables, "base_url")
    if provider in _CUSTOM:
        if override := variables.get("CUSTOM_BASE_URL"):
            return override, _text(main, variables, "api_key") if url else ""
        return url, _text(main, variables, "api_key")
    if not (vendor := VENDORS.get(provider)):
        return "", ""
    # With OpenRouter, Hermes ignores an address left in config.yaml, so its key must not go there.
    url = variables.get(vendor.url_variable) or ("" if provider == "openrouter" else url) or vendor.url
    return url, _text(variables, {}, *vendor.key_variables)


def _of_named(entry: _Section, variables: Mapping[str, str]) -> tuple[str, str]:
    key = variables.get(_text(entry, variables, "key_env")) or _text(entry, variables, "api_key")
    return _text(entry, variables, "api", "url", "base_url"), key


def _named(settings: config.Config, provider: str) -> _Section | None:
    keyed, listed = settings.get("providers"), settings.get("custom_providers")
    entries = [
        *(keyed.items() if isinstance(keyed, dict) else ()),
        *((None, entry) for entry in (listed if isinstance(listed, list) else ())),
    ]
    for key, entry in entries:
        if isinstance(entry, dict) and entry.get("enabled") is not False:
            names = {str(name).strip().lower().replace(" ", "-") for name in (key, entry.get("name")) if name}
            if provider.removeprefix("custom:").replace(" ", "-") in names:
                return entry
    return None


def _key_for_host(url: str, variables: Mapping[str, str]) -> str:
    """A vendor's key goes only to that vendor's own server."""
    own = (vendor for vendor in VENDORS.values() if urlsplit(vendor.url)[:2] == urlsplit(url)[:2])
    return next((_text(variables, {}, *vendor.key_variables) for vendor in own), "")


def _text(section: _Section, variables: Mapping[str, str], *keys: str) -> str:
    """The first of these keys that holds text, with `${NAME}` filled in."""
    values = (section.get(key) for key in keys)
    text = next((value.strip() for value in values if isinstance(value, str) and value.strip()), "")
    return re.sub(r"\$\{([^}]+)\}", lambda name: variables.get(name[1], ""), text)


def _variables(home: Home) -> dict[str, str]:
    from dotenv import dotenv_values

    try:
        data = small_files.read(home.path / ".env")
    except OSError:
        return {}
    text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", errors="replace")
    found = dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {name: value.strip() for name, value in found.items() if value}
