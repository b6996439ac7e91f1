# From the checkout's root: docker build --file deploy/Dockerfile --build-arg EXTRAS=s3,mujoco --tag majorrl .
FROM python:3.14-slim

# KubeRay's probes call wget, and compiled updates need g++.
RUN apt-get update && apt-get install --yes --no-install-recommends wget g++ && rm -rf /var/lib/apt/lists/*

ARG EXTRAS=s3
COPY setup.cfg pyproject.toml README.md constraints.txt /src/
COPY majorrl /src/majorrl
COPY envs /src/envs
COPY policies /src/policies
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src[$EXTRAS]" && rm -rf /src

RUN useradd --create-home --uid 1000 ray
USER 1000
WORKDIR /home/ray
ENV RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
CMD ["majorrl", "--help"]
