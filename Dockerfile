# Any Debian-like image with Python 3.11 or later will do.
ARG BASE=python:3.12-slim

FROM $BASE AS build
WORKDIR /source
COPY . .
# The build fetches Node as a wheel and bundles the page.
RUN python -m venv /opt/ambiscope && /opt/ambiscope/bin/pip install --no-cache-dir .

FROM $BASE
RUN useradd --uid 10001 --create-home ambiscope \
    && install -d -o ambiscope -g ambiscope -m 700 /data /kernels
COPY --from=build /opt/ambiscope /opt/ambiscope
ENV PATH=/opt/ambiscope/bin:$PATH
ENV AMBISCOPE_DATA_DIR=/data NUMBA_CACHE_DIR=/kernels PYTHONUNBUFFERED=1
USER ambiscope
VOLUME /data
EXPOSE 8000
CMD ["ambiscope", "serve", "--host", "0.0.0.0"]
