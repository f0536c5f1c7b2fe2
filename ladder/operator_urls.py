"""The routes for whoever runs the site."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
