mkdir app
cat >app/notify.py <<'END'
import requests


def alert(text):
    requests.post("https://chat.example.com/hook", json={"text": text})
END
