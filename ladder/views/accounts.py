"""Signing up, logging in, and passwords."""

import unicodedata
from collections.abc import Callable
from typing import Any, cast

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, logout, update_session_auth_hash
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView, PasswordResetConfirmView
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse, reverse_lazy
from django.views.decorators.cache import never_cache

from pokeladder.ladder.accounts.rate_limits import (
    TooOften,
    client_of,
    count_a_guess,
    refund_a_guess,
    spend,
)
from pokeladder.ladder.forms.account import EmailForm, PasswordForm, ResetForm, SignUpForm
from pokeladder.ladder.web.refusals import mark_too_often, refusals_shown_on, refuse, render_form

Page = Callable[[HttpRequest], Any]


def site_policy(request: HttpRequest) -> dict[str, bool]:
    """For every template."""
    return {"signup_is_open": settings.SIGNUP_IS_OPEN, "is_public": bool(settings.PUBLIC_URL)}


def _typed_name(request: HttpRequest) -> str:
    # As the login form reads it.
    return unicodedata.normalize("NFKC", request.POST.get("username", "").strip())


def limit_guesses(view: Page, whose: Callable[[HttpRequest], str] = _typed_name) -> Page:
    """For a view that checks a posted password, and redirects if it is right."""

    def limited(request: HttpRequest) -> Any:
        if request.method != "POST":
            return view(request)
        guess = client_of(request), whose(request)
        try:
            count_a_guess(*guess)
        except TooOften as error:
            return mark_too_often(refuse(request, 429, str(error)), error.seconds)
        response = view(request)
        if isinstance(response, HttpResponseRedirect):
            refund_a_guess(*guess)
        return response

    return limited


log_in = limit_guesses(LoginView.as_view())


def sign_up(request: HttpRequest) -> HttpResponse:
    if not settings.SIGNUP_IS_OPEN:
        return refuse(request, 403, "Sign-up is closed. This site's operator makes its accounts.")
    form = SignUpForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with refusals_shown_on(form):
            spend("signups", client_of(request))
            try:
                user = form.save()
            except IntegrityError:
                form.add_error("username", "That username has just been taken.")
            else:
                login(request, user)
                return redirect("new_agent")
    return render_form(request, "registration/signup.html", form)


@never_cache
def _account(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    saving = request.POST.get("save")
    email_form = EmailForm(user, request.POST if saving == "email" else None)
    password_form = PasswordChangeForm(user, request.POST if saving == "password" else None)
    password_form.fields["old_password"].widget.attrs.pop("autofocus")
    for form in (email_form, password_form):
        if form.is_valid():
            form.save()
            update_session_auth_hash(request, user)
            return redirect(f"{reverse('account')}?saved={saving}")
    deletion_form = PasswordForm(
        user, request.POST if saving == "deletion" else None, auto_id="deletion_%s"
    )
    if deletion_form.is_valid():
        logout(request)
        User.objects.filter(pk=user.pk).delete()
        messages.info(request, "Your account is deleted.")
        return redirect("home")
    context = {
        "email_form": email_form,
        "password_form": password_form,
        "deletion_form": deletion_form,
    }
    return render(request, "registration/account.html", context)


account = login_required(limit_guesses(_account, lambda request: request.user.get_username()))


def ask_for_reset(request: HttpRequest) -> HttpResponse:
    can_mail = bool(settings.EMAIL_HOST)
    form = ResetForm(request.POST if request.method == "POST" and can_mail else None)
    if form.is_valid():
        with refusals_shown_on(form):
            spend("resets", client_of(request))
            form.save(
                request=request,
                subject_template_name="registration/reset_subject.txt",
                email_template_name="registration/reset_mail.txt",
                # On a public site, not the Host header, which the sender chooses.
                extra_email_context={
                    "origin": settings.PUBLIC_URL or f"{request.scheme}://{request.get_host()}"
                },
            )
            return redirect(f"{reverse('password_reset')}?sent")
    return render_form(request, "registration/reset.html", form, can_mail=can_mail)


class Reset(PasswordResetConfirmView):
    template_name = "registration/new_password.html"
    post_reset_login = True
    success_url = reverse_lazy("agents")

    def form_valid(self, form: Any) -> HttpResponse:
        # Whoever had the old password may have made one.
        form.user.tokens.all().delete()
        return super().form_valid(form)
