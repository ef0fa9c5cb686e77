FROM node:26-trixie-slim AS node


FROM python:3.14-slim-trixie AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/toolq && /opt/toolq/bin/pip install --no-cache-dir -c constraints.txt .


FROM python:3.14-slim-trixie

# Node links to libstdc++ and libatomic.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libatomic1 libstdc++6 tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 toolq

COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY --from=node /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
    && ln -s ../lib/node_modules/npm/bin/npx-cli.js /usr/local/bin/npx

COPY --from=build /opt/toolq /opt/toolq
ENV PATH=/opt/toolq/bin:$PATH

# By number, so that a runtime can tell that it isn't root.
USER 10001
WORKDIR /home/toolq

# A tool that is killed can leave orphans, and PID 1 must reap them.
ENTRYPOINT ["tini", "--"]
CMD ["toolq", "--help"]
