"""The Django project: models, use cases as plain functions, pages, API and admin."""
