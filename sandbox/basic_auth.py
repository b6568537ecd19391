"""Answers HTTP's requests to sign in. Unanswered, Chromium would wait for a person to fill in its dialog."""

from collections import deque
from typing import Any

from sandbox.request import origin_or_none
from sandbox.saved_logins import HttpLogin


class BasicAuth:
    def __init__(self) -> None:
        self.login: HttpLogin | None = None
        self.wanted_by = ""
        """The last origin that asked for Basic authentication, and got no login that it accepts."""
        self._tried: deque[str] = deque(maxlen=200)

    def answer(self, event: dict[str, Any]) -> dict[str, Any]:
        """What to send for a `Fetch.authRequired`. The login goes only to its origin, once for each request."""
        challenge, request_id, login = event["authChallenge"], event["requestId"], self.login
        response = {"response": "CancelAuth"}
        if challenge.get("source") != "Proxy" and challenge["scheme"].lower() == "basic":
            origin = origin_or_none(challenge["origin"]) or ""
            if login and login.origin == origin and request_id not in self._tried:
                self._tried.append(request_id)
                response = {
                    "response": "ProvideCredentials",
                    "username": login.user,
                    "password": login.password,
                }
            else:
                self.wanted_by = origin
        return {"requestId": request_id, "authChallengeResponse": response}
