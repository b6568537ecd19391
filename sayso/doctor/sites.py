"""The sandbox, and each site's reach and login."""

import secrets
from collections.abc import AsyncIterator
from dataclasses import replace
from urllib.parse import urlsplit

from adapters.base import Check
from bot.config import Config, Site
from bot.toolsets.browser.client import Sandbox, SandboxDown, SandboxTooOld
from sandbox.wire import VERSION, Act, Close, Health, OwnLogin, Result, Visit

_PROBLEMS = {
    "unreachable": ("cannot be reached", "Check its origins, the proxy variables and SAYSO_CA_FILE."),
    "login_failed": ("the login failed", "Check [sites.{name}.login] and its SAYSO_SECRET_* variables."),
    "login_expired": ("it is not signed in", "Run `sayso site login {name}`."),
    "busy": ("not tried: every browser is in use", "Try again, or raise SAYSO_SANDBOX_MAX_BROWSERS."),
}
_CAUSES = {
    "http_auth": (
        "asks for HTTP authentication",
        "For Basic, set sites.{name}.basic_auth. For another kind, have the site offer a form.",
    ),
    "proxy_auth": (
        "the proxy refuses to sign the sandbox in",
        "Write the sandbox's proxy variables as http://user:password@host:port, or list the site in NO_PROXY.",
    ),
    "proxy": (
        "the proxy is in the way",
        "Check the sandbox's proxy variables, or list the site in NO_PROXY.",
    ),
    "certificate": (
        "its certificate is not trusted",
        "Mend the certificate, or give its CA in SAYSO_CA_FILE.",
    ),
    "client_certificate": (
        "asks for a client certificate",
        "Sayso has none; have the site offer a sign-in form.",
    ),
    "tls": ("no secure connection", "Check the scheme and port in its origins, and the site's TLS settings."),
    "unknown_host": ("its host is unknown", "Check its origins, and the sandbox's DNS and proxy variables."),
    "redirects": ("redirects without end", "Check its origins and [sites.{name}.login]."),
}
_MORE_ISOLATION = (
    "Install bubblewrap and allow user namespaces; in Docker, run it as compose.yaml does. "
    'See "Isolation" in docs/browser.md.'
)


async def check_sites(config: Config, sandbox: Sandbox) -> AsyncIterator[Check]:
    for host in sandbox.hosts:
        async for check in _check_host(config, sandbox, host):
            yield replace(check, name=f"{check.name} at {host}") if len(sandbox.hosts) > 1 else check


async def _check_host(config: Config, sandbox: Sandbox, host: str) -> AsyncIterator[Check]:
    try:
        health = await sandbox.health(host)
        yield _isolation(health)
        if health.version < VERSION:
            yield Check.warning("Sandbox", "it is older than the bot", "Upgrade it, and restart it.")
        for name, site in config.sites.items():
            profiles = (each for each in config.profiles.values() if name in each.sites)
            yield await _visit(
                sandbox, host, name, site, any(config.browses_by_text(each, name) for each in profiles)
            )
    except SandboxTooOld as error:
        yield Check("Sandbox", False, str(error), "Upgrade it, and restart it.")
    except SandboxDown as error:
        remedy = "Start `sayso sandbox`, and check SAYSO_SANDBOX_URL, SAYSO_SANDBOX_TOKEN and NO_PROXY."
        yield Check("Sandbox", False, str(error), remedy)


def _isolation(health: Health) -> Check:
    detail = f"isolation: {health.isolation}" + (f" ({health.why})" if health.why else "")
    # A sandbox of release 0.1 gives no warning of its own.
    unsandboxed = health.version == 1 and health.isolation != "full"
    if warning := "Chromium runs without its own sandbox" if unsandboxed else health.warning:
        return Check.warning("Sandbox", f"{detail}. {warning}", _MORE_ISOLATION)
    return Check("Sandbox", True, detail)


async def _look(sandbox: Sandbox, host: str, visit: Visit) -> Result:
    browser = secrets.token_hex(16)
    result = await sandbox.send(browser, "look", Act(visit=visit, actions=[]), host=host)
    await sandbox.send(browser, "close", Close(), host=host)
    return result


async def _visit(sandbox: Sandbox, host: str, name: str, site: Site, by_text: bool) -> Check:
    nobody = OwnLogin(id="doctor", state='{"cookies": []}') if site.account == "person" else None
    result = await _look(sandbox, host, Visit(site=name, rules=site.rules, by_text=by_text, own=nobody))
    if nobody and result.problem == "login_expired":
        return Check(f"Site {name}", True, "it answers, and each person signs in by themselves")
    if result.problem:
        other = (result.problem, "Look at the sandbox's log.")
        detail, remedy = _CAUSES.get(result.cause) or _PROBLEMS.get(result.problem, other)
        return Check(f"Site {name}", False, " ".join([f"{detail}.", *result.notes]), remedy.format(name=name))
    if not result.url.startswith("http"):
        remedy = "If it redirects to another origin, add that to its origins or login.origins."
        return Check.warning(
            f"Site {name}", " ".join(["its start page shows nothing.", *result.notes]), remedy
        )
    if nobody or await _shows_pages_to_anyone(sandbox, host, site):
        detail = f"opens {result.url}, but also without a login, so an expired one would go unnoticed"
        remedy = f"Set sites.{name}.login.signed_out to a selector that shows only when signed out."
        return Check.warning(f"Site {name}", detail, remedy)
    return Check(f"Site {name}", True, f"opens {result.url}" + (", signed in" if site.login else ""))


async def _shows_pages_to_anyone(sandbox: Sandbox, host: str, site: Site) -> bool:
    """Whether a browser that never signed in is taken for signed in. Under a new name it has no saved login."""
    if not site.login or site.login.signed_out:
        return False
    rules = site.rules.model_copy(update={"login": site.login.model_copy(update={"steps": []})})
    result = await _look(sandbox, host, Visit(site=secrets.token_hex(16), rules=rules))
    at_login = urlsplit(result.url).path == urlsplit(site.login.url).path
    return not (result.problem or at_login) and result.url.startswith("http")
