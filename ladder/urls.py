from django.contrib import admin
from django.contrib.auth.views import LogoutView
from django.urls import path
from django.views.generic import RedirectView

from pokeladder.ladder.api.public import api
from pokeladder.ladder.views import (
    accounts,
    agents,
    boards,
    entrants,
    files,
    live,
    operator,
    play,
    replays,
    situations,
    teams,
)
from pokeladder.ladder.web import refusals

handler400 = refusals.bad_request

urlpatterns = [
    path("", boards.home, name="home"),
    path("ladders/<slug:slug>/", boards.leaderboard, name="leaderboard"),
    path("ladders/<slug:slug>/head-to-head/", boards.head_to_head, name="head_to_head"),
    path("ladders/<slug:slug>/teams/", teams.usage, name="teams"),
    path("ladders/<slug:slug>/teams/<slug:digest>/", teams.team, name="team"),
    path("entrants/<int:pk>/", entrants.entrant, name="entrant"),
    path("entrants/<int:pk>/autopilots/<slug:cause>/", entrants.autopilots, name="autopilots"),
    path("entrants/<int:pk>/games.jsonl", entrants.logs, name="entrant_logs"),
    path("entrants/<int:pk>/control/", entrants.control, name="control_entrant"),
    path("entrants/<int:pk>/situations/", situations.results, name="entrant_situations"),
    path("situations/", situations.index, name="situations"),
    path("situations/<int:number>/", situations.situation, name="situation"),
    path("games/<slug:id>/", replays.game, name="game"),
    path("games/<slug:id>/showdown.html", replays.showdown_file, name="showdown_file"),
    path("live/", live.live, name="live"),
    path("live/<slug:key>/", live.watch, name="watch"),
    path("play/", play.choose_opponent, name="play"),
    path("play/<slug:key>/", play.table, name="table"),
    path("play/<slug:key>/game.<slug:kind>", play.download, name="table_file"),
    path("docs/", RedirectView.as_view(url="first-agent/")),
    path("docs/files/<str:name>", files.docs_file, name="docs_file"),
    path("docs/<slug:name>/", files.docs, name="docs"),
    path("libraries/<str:name>", files.library, name="library"),
    path("agents/", agents.own_agents, name="agents"),
    path("agents/new/", agents.new_agent, name="new_agent"),
    path("agents/new/model/", agents.new_agent, {"kind": "model"}, name="new_model"),
    path("agents/new/inbound/", agents.new_agent, {"kind": "inbound"}, name="new_inbound"),
    path("agents/<int:pk>/", agents.agent, name="agent"),
    path("agents/<int:pk>/caps/", agents.set_caps, name="set_caps"),
    path("agents/<int:pk>/about/", agents.set_about, name="set_about"),
    path("agents/<int:pk>/teams/<slug:slug>/", agents.set_teams, name="set_teams"),
    path("agents/<int:pk>/pause/", agents.pause_agent, name="pause_agent"),
    path("agents/<int:pk>/resume/", agents.resume_agent, name="resume_agent"),
    path("agents/<int:pk>/key/", agents.remove_key, name="remove_key"),
    path("agents/<int:pk>/delete/", agents.delete_agent, name="delete_agent"),
    path("agents/<int:pk>/secret/", agents.change_secret, name="change_secret"),
    path("accounts/", accounts.account, name="account"),
    path("accounts/signup/", accounts.sign_up, name="signup"),
    path("accounts/login/", accounts.log_in, name="login"),
    path("accounts/logout/", LogoutView.as_view(), name="logout"),
    path("accounts/reset/", accounts.ask_for_reset, name="password_reset"),
    path("accounts/reset/<uidb64>/<token>/", accounts.Reset.as_view(), name="password_reset_link"),
    path("api/v1/", api.urls),
    path("health", operator.health_report, name="health"),
    path("operator/", operator.overview, name="operator"),
    path("operator/requeue/", operator.requeue, name="requeue"),
    path("operator/resume/", operator.resume_entrant, name="operator_resume"),
    path("admin/login/", accounts.limit_guesses(admin.site.login)),
    path("admin/", admin.site.urls),
]
