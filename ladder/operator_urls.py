"""The routes for whoever runs the site."""

from django.urls import path

from ladder.views import operator

urlpatterns = [
    path("health", operator.health_report, name="health"),
    path("operator/", operator.overview, name="operator"),
    path("operator/requeue/", operator.requeue, name="requeue"),
    path("operator/resume/", operator.resume_entrant, name="operator_resume"),
]
