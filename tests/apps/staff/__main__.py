"""Django's own admin over a staff list: `python -m tests.apps.staff PASSWORD`, in an empty folder.

It prints its port, and ends when its stdin closes.
"""

import itertools
import re
import sys
import threading
from pathlib import Path

import django
from django.conf import settings
from django.contrib import admin, auth
from django.contrib.staticfiles.handlers import StaticFilesHandler
from django.core.management import call_command
from django.core.servers import basehttp
from django.core.wsgi import get_wsgi_application
from django.urls import path
from django.views.generic import RedirectView

APPS = ("admin", "auth", "contenttypes", "sessions", "messages", "staticfiles")
FIRST_NAMES = ("Alba", "Bruno", "Chen", "Dara", "Emil", "Farah")
LAST_NAMES = ("Example", "Sample", "Specimen", "Mockford", "Testerton")


def record_tokens(answer):
    """Writes down every CSRF token and cookie that is handed out, so that a test can look for them."""

    def middleware(request):
        response = answer(request)
        tokens = re.findall(r'name="csrfmiddlewaretoken" value="(\w+)"', response.content.decode())
        tokens += [cookie.value for name, cookie in response.cookies.items() if name != "messages"]
        with Path("tokens").open("a", encoding="utf-8") as file:
            file.writelines(f"{token}\n" for token in tokens)
        return response

    return middleware


settings.configure(
    SECRET_KEY="for tests",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    MEDIA_ROOT="media",
    TIME_ZONE="UTC",
    DEFAULT_AUTO_FIELD="django.db.models.AutoField",
    # The usual hasher spends a second of CPU on each login.
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": "site.db",
            "OPTIONS": {"init_command": "PRAGMA synchronous = OFF"},
        }
    },
    INSTALLED_APPS=[*(f"django.contrib.{app}" for app in APPS), "tests.apps.staff"],
    MIDDLEWARE=[
        f"{__name__}.record_tokens",
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "APP_DIRS": True,
            "OPTIONS": {
                "context_processors": [
                    "django.template.context_processors.request",
                    "django.contrib.auth.context_processors.auth",
                    "django.contrib.messages.context_processors.messages",
                ]
            },
        }
    ],
)
django.setup()
urlpatterns = [path("admin/", admin.site.urls), path("", RedirectView.as_view(url="/admin/"))]


def main(password):
    from tests.apps.staff.models import Employee

    call_command("migrate", run_syncdb=True, verbosity=0)
    auth.get_user_model().objects.create_superuser("sayso", password=password)
    Employee.objects.bulk_create(
        Employee(name=f"{first} {last}", email=f"{first}.{last}@example.com".lower(), team=number % 3 + 1)
        for number, (first, last) in enumerate(itertools.product(FIRST_NAMES, LAST_NAMES))
    )
    threading.Thread(
        target=basehttp.run,
        args=("127.0.0.1", 0, StaticFilesHandler(get_wsgi_application())),
        kwargs={"threading": True, "on_bind": lambda port: print(port, flush=True)},
        daemon=True,
    ).start()
    sys.stdin.read()


main(sys.argv[1])
