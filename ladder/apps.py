from django.apps import AppConfig
from django.conf import settings
from django.db.models.signals import post_save, pre_delete


class LadderConfig(AppConfig):
    name = "pokeladder.ladder"

    def ready(self) -> None:
        from pokeladder.ladder.agents import closing

        # Signals, since an account is changed by the site, the admin and the shell alike.
        pre_delete.connect(closing.on_deleting_an_account, settings.AUTH_USER_MODEL)
        post_save.connect(closing.on_saving_an_account, settings.AUTH_USER_MODEL)
