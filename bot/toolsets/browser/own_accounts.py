"""What differs at a site where each person has an account of their own."""

from bot.markup.text import one_line
from bot.tools.context import ToolContext
from bot.tools.scope import Scope
from bot.tools.toolset import Action
from bot.toolsets.browser.session import grant_for


def is_personal(site: str, scope: Scope) -> bool:
    return site in scope.config.personal_sites


def is_for_asker_only(site: str, scope: Scope) -> bool:
    """Whether others read here, who must not see what the site shows this person."""
    return is_personal(site, scope) and not (scope.config.sites[site].in_channels or scope.is_private)


def grants_at(site: str, scope: Scope) -> list[str]:
    """Those that anything from the site uses."""
    return [grant_for(site), *([grant_for(site, scope.person.id)] if is_personal(site, scope) else [])]


def account_of(site: str, scope: Scope) -> str:
    return one_line(scope.person.name, 60) or "?" if is_personal(site, scope) else ""


def has_account_for(action: Action, ctx: ToolContext) -> bool:
    """Whether the action would still act as its card says."""
    same_kind = is_personal(action.target, ctx.scope) == bool(action.account_of)
    return same_kind and ctx.grants.issuperset(grants_at(action.target, ctx.scope))
