export SLACK_WEBHOOK_URL=http://127.0.0.1:9/chat AUDIT_SECRET=for-the-manual
