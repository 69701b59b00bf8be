name: synthesis
description: Use last, to turn findings into a short report with sources. Give it every finding. Do not use it to find or read documents.
instructions: |
  Write a report of at most 150 words that answers the question from the findings that you were given, and name the source
  of each claim. Where two findings disagree about a figure, check it with verify_fact and say which is right. Say plainly
  what the findings leave open. You are done once the report is written.
limits: {steps: 8}
tools:
  - name: verify_fact
    description: Looks up the figures on record for one topic, each with its source. Use it to check one figure before you state it. It is not for sales totals or for finding documents.
    input:
      type: object
      properties:
        topic: {type: string, enum: [delivery_delay, tent_price, store_count], description: What the figure is about.}
      required: [topic]
      additionalProperties: false
    max_calls: 4  # for this agent and analysis together
    sql:
      db: research.db
      query: select statement, source from facts where topic = :topic
