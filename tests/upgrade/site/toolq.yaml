Model: {BaseUrl: "${MODEL_URL}", Name: scripted}
ToolSystem:
  QuotaTimeZone: ${TIME_ZONE}
  Tools:
    add_to_cart: {StateScope: user}
    tag: {RequireApproval: true}
    ping: {MaxCallsPerUserPerDay: 2, PricePerCall: 0.5}
    KnowledgeBase: {Enabled: true, Type: keyword}
