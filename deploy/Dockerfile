# From the repository's root: docker build --file deploy/Dockerfile --tag tocsin .
FROM python:3.13-slim AS build
COPY pyproject.toml constraints.txt README.md /source/
COPY service /source/service
# service/tocsin/shared links into it.
COPY airflow_client /source/airflow_client
RUN python -m venv --without-pip /opt/tocsin \
    && pip --python /opt/tocsin install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.13-slim
COPY --from=build /opt/tocsin /opt/tocsin
RUN useradd --uid 10001 --user-group tocsin && install --directory --owner tocsin /var/lib/tocsin
ENV PATH=/opt/tocsin/bin:$PATH TOCSIN_BIND=0.0.0.0:8470 TOCSIN_DATA_DIR=/var/lib/tocsin
USER 10001:10001
EXPOSE 8470
ENTRYPOINT ["tocsin"]
CMD ["serve"]
