from urllib.parse import quote_plus

import pytest

from tests.apps.sites import PASSWORD


@pytest.fixture
async def office(running):
    """The module's service. Whatever a test does, the service account's password and tokens reach nobody."""
    yield running
    await running.close_browsers()
    assert running.slack.violations + running.model.violations == []
    places = {"the model": repr([request.body for request in running.model.requests]), **running.kept()}
    for secret in (PASSWORD, quote_plus(PASSWORD), *running.app.tokens()):
        assert [place for place, text in places.items() if secret in text] == [], secret
