from django.contrib import admin
from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from ladder.api import api
from ladder.views import accounts, agents, boards

urlpatterns = [
    path("", boards.home, name="home"),
    path("ladders/<slug:slug>/", boards.leaderboard, name="leaderboard"),
    path("ladders/<slug:slug>/head-to-head/", boards.head_to_head, name="head_to_head"),
    path("entrants/<int:pk>/", boards.entrant, name="entrant"),
    path("agents/", agents.own_agents, name="agents"),
    path("agents/new/", agents.new_agent, name="new_agent"),
    path("agents/new/model/", agents.new_model, name="new_model"),
    path("agents/<int:pk>/", agents.agent, name="agent"),
    path("agents/<int:pk>/caps/", agents.set_caps, name="set_caps"),
    path("agents/<int:pk>/resume/", agents.resume_agent, name="resume_agent"),
    path("accounts/signup/", accounts.sign_up, name="signup"),
    path("accounts/login/", LoginView.as_view(), name="login"),
    path("accounts/logout/", LogoutView.as_view(), name="logout"),
    path("api/v1/", api.urls),
    path("admin/", admin.site.urls),
]
