FROM node:22-bookworm-slim AS node

FROM python:3.11-slim-bookworm AS build
COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY --from=node /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm
ENV PATH=/opt/pokeladder/venv/bin:$PATH XDG_CACHE_HOME=/opt/pokeladder/cache
COPY . /source
RUN python -m venv /opt/pokeladder/venv \
    && pip install --no-cache-dir -c /source/requirements.txt /source
# Installs the simulator and the site's scripts. Its database and secret key stay in this stage.
RUN POKELADDER_HOME=/tmp/trial pokeladder prepare
# Other versions of Showdown that ladders use, with spaces between. See docs/engines.md.
ARG ENGINES=""
RUN for engine in $ENGINES; do pokeladder engines add "$engine" || exit 1; done

FROM python:3.11-slim-bookworm
COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY --from=build /opt/pokeladder /opt/pokeladder
ENV PATH=/opt/pokeladder/venv/bin:$PATH XDG_CACHE_HOME=/opt/pokeladder/cache
ENV POKELADDER_HOME=/home/ladder/data PYTHONUNBUFFERED=1
RUN useradd --create-home --uid 10001 ladder && node --version
USER ladder
WORKDIR /home/ladder
EXPOSE 8000
CMD ["pokeladder", "web", "--host", "0.0.0.0", "--port", "8000"]
