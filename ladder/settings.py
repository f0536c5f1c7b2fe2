from pathlib import Path

from yarl import URL

from pokeladder.ladder.config import environment
from pokeladder.ladder.config.limits import LONGEST_UPLOAD_BYTES, MOST_UPLOADED_FILES

HOME = environment.home_folder()
PUBLIC_URL = environment.public_url()
SECRET_KEY = environment.secret_key(HOME, public=bool(PUBLIC_URL))
DATABASES = {"default": environment.database(HOME)}
REDIS_URL = environment.redis_url()
LEASE_SECONDS = environment.seconds("POKELADDER_LEASE_SECONDS", 15)
SIGNUP_IS_OPEN = environment.signup_is_open()
LIMITS = environment.limits(public=bool(PUBLIC_URL))

DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
ROOT_URLCONF = "pokeladder.ladder.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"

_site = URL(PUBLIC_URL or "http://localhost")
if PUBLIC_URL:
    # Loopback stays, for health checks.
    ALLOWED_HOSTS.append(_site.host_subcomponent or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = _site.raw_authority
    SECURE_REDIRECT_EXEMPT = [r"^health/?$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

_mail = environment.mail_server()
EMAIL_HOST, EMAIL_PORT = _mail.host, _mail.port
EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = _mail.user, _mail.password
EMAIL_USE_TLS, EMAIL_USE_SSL = _mail.scheme == "smtp", _mail.scheme == "smtps"
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = environment.mail_sender(_site.raw_host or "")

# These are for the admin. `bounded_requests` holds everyone else to far less.
DATA_UPLOAD_MAX_MEMORY_SIZE = LONGEST_UPLOAD_BYTES
DATA_UPLOAD_MAX_NUMBER_FILES = MOST_UPLOADED_FILES

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "pokeladder.ladder",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "pokeladder.ladder.web.middleware.content_security_policy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "pokeladder.ladder.web.middleware.bounded_requests",
    "pokeladder.ladder.web.middleware.MissingEngines",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel carries this folder inside the app, where APP_DIRS finds it.
        "DIRS": [Path(__file__).resolve().parent.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "pokeladder.ladder.views.accounts.site_policy",
                "pokeladder.ladder.web.detached.detached",
            ],
        },
    }
]

STATIC_URL = "/static/"
# Served from the packages themselves, so that there is no collectstatic step.
WHITENOISE_USE_FINDERS = True

LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "agents"
LOGOUT_REDIRECT_URL = "home"
PASSWORD_RESET_TIMEOUT = 3600
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "filters": {"floods": {"()": "pokeladder.ladder.monitoring.troubles.FloodFilter"}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "plain", "filters": ["floods"]}
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}, "uvicorn": {"level": "ERROR"}},
}
