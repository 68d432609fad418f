# docker build -t waypost .
# docker run -p 8000:8000 -v waypost:/data waypost
FROM python:3.11-slim

ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore

# The pinned dependencies first, so that a change to the code reuses their layer.
# django-storages is for files in a bucket. The tests' list only gives its versions.
COPY requirements.txt requirements-dev.txt /src/
RUN pip install -r /src/requirements.txt -c /src/requirements-dev.txt "django-storages[google,s3]"
COPY . /src
RUN pip install --no-deps /src

# A new named volume takes its owner from this folder.
RUN useradd --uid 10001 --create-home waypost && install -d -o waypost -m 700 /data
USER 10001
WORKDIR /home/waypost

# /data holds artifacts, attachments and, without DATABASE_URL, SQLite and the secret key.
ENV WAYPOST_DATA_DIR=/data PORT=8000 PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8000

CMD ["waypost", "serve", "--host", "0.0.0.0"]
