# A slim image that runs a fleetgym dispatcher under Flatland's own runner.
# It is an example, and is not built in CI. From the repository root:
#
#   docker build -f examples/flatland_submission/Dockerfile -t fleetgym-rail .
#   docker run -v "$PWD/runs:/runs" fleetgym-rail --data-dir /runs --env-path /runs/scenario.pkl
FROM python:3.14-slim

COPY pyproject.toml hatch_build.py README.md LICENSE /src/
COPY warehouse_env /src/warehouse_env
COPY baselines /src/baselines
COPY flatland_bridge /src/flatland_bridge
# Pin the evaluator's version of Flatland: what a brake costs depends on it.
RUN pip install --no-cache-dir "/src[flatland]" \
    && pip install --no-cache-dir --no-deps flatland-rl==4.2.6

ENV POLICY=flatland_bridge.runner.SippLns \
    OBS_BUILDER=flatland_bridge.runner.ViewBuilder \
    REWARDS=flatland.envs.rewards.ECML2026Rewards \
    FLEETGYM_CACHE=/tmp/fleetgym

ENTRYPOINT ["flatland-trajectory-generate-from-policy", "--snapshot-interval", "0"]
