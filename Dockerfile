FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY docs docs
COPY src src
RUN python -m venv /opt/keepwell && /opt/keepwell/bin/pip install --no-cache-dir --constraint constraints.txt ".[postgres]"

FROM python:3.11-slim
RUN useradd --uid 10001 --home-dir /data keepwell && install -d -o keepwell -g keepwell -m 700 /data
COPY --from=build /opt/keepwell /opt/keepwell
ENV PATH=/opt/keepwell/bin:$PATH KEEPWELL_HOST=0.0.0.0 KEEPWELL_DATA_DIR=/data HF_HOME=/data/models
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8750
HEALTHCHECK --start-period=3m CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8750/readyz', timeout=10)"]
ENTRYPOINT ["keepwell"]
CMD ["serve"]
