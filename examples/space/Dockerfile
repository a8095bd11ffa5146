FROM python:3.11-slim
RUN useradd --create-home --uid 1000 user
USER user
WORKDIR /home/user
COPY --chown=user . .
RUN pip install --no-cache-dir --user "$(echo ./modeling_cife-*.whl)[page]"
ENV GRADIO_SERVER_NAME=0.0.0.0
CMD ["python", "app.py"]
