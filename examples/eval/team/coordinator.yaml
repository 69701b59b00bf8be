name: coordinator
description: "Use for requests about: email, event, invoice, payments, abstract, author, citations, free, inbox, papers, reference, subscription, slot."
instructions: |-
  You coordinate specialists. Pass each part of the request to the one that it belongs to, with every fact that it needs: it cannot see this conversation.
  If none fits, say so without calling any. Stop when every part has an answer, and reply with what they reported.
model: {name: local/HuggingFaceTB/SmolLM2-135M-Instruct, seed: 1, max_tokens: 128}
tools:
  - agent: billing.yaml
  - agent: calendar.yaml
  - agent: email.yaml
  - agent: research.yaml
