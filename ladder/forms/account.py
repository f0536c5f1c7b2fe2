"""The forms that make an account, and keep it reachable."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib.auth.forms import PasswordResetForm, UserCreationForm
from django.contrib.auth.models import User

from pokeladder.ladder.accounts.rate_limits import TooOften, spend

LONGEST_EMAIL = 254


def _email_field() -> forms.EmailField:
    return forms.EmailField(
        required=False,
        max_length=LONGEST_EMAIL,
        widget=forms.EmailInput({"autocomplete": "email"}),
        help_text="Optional, never shown, and used only to reset your password.",
    )


class SignUpForm(UserCreationForm):  # type: ignore[type-arg]
    email = _email_field()

    class Meta(UserCreationForm.Meta):
        fields = ("username", "email")
        help_texts = {"username": "Shown on the leaderboard. Letters, digits and @ . + - _ only."}


class PasswordForm(forms.Form):
    """For what a session left open must not be enough to do."""

    password = forms.CharField(
        strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )

    def __init__(self, user: User, data: Any = None, **options: Any) -> None:
        super().__init__(data, **options)
        self._user = user

    def clean_password(self) -> str:
        password: str = self.cleaned_data["password"]
        if not self._user.check_password(password):
            raise forms.ValidationError("That is not your password.")
        return password


class EmailForm(PasswordForm):
    """Asks for the password, since whoever sets the address can reset it."""

    email = _email_field()
    field_order = ["email"]

    def __init__(self, user: User, data: Any = None) -> None:
        super().__init__(user, data, initial={"email": user.email})

    def save(self) -> None:
        self._user.email = self.cleaned_data["email"]
        self._user.save(update_fields=["email"])


class ResetForm(PasswordResetForm):
    def get_users(self, email: str) -> Iterator[Any]:
        """Anyone can sign up with a stranger's address, so what one mailbox gets is limited."""
        for user in sorted(super().get_users(email), key=lambda user: user.pk):
            try:
                spend("resets", f"mailbox {user.email.casefold()}")
            except TooOften:
                # In silence: a refusal would show that the address has an account.
                return
            yield user
