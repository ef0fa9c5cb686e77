Model:
  Name: ${MODEL}

Services:
  shop:
    Webhook:
      Url: http://127.0.0.1:${WEBHOOK_PORT}/
      Secret: ${WEBHOOK_SECRET}

ToolSystem:
  Tools:
    refund: {RequireApproval: true}
