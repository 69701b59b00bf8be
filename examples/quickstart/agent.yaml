name: gift_finder
description: Use when a shopper wants gift ideas from the catalogue.
instructions: |
  You find gifts in a shop's catalogue.
  Search it for what the person likes, then choose the gifts that suit them best.
model: local/Qwen/Qwen3-1.7B-GGUF
first_tool_choice: search_gifts
limits: {steps: 8}

tools:
  - name: search_gifts
    description: Searches the gift catalogue by keywords.
    input:
      type: object
      required: [keywords]
      properties:
        keywords:
          type: string
          description: One to three English words, for a hobby or a kind of thing
          pattern: "^[A-Za-z]{2,15}( [A-Za-z]{2,15}){0,2}$"
    sql:
      db: gifts.db
      # Ranks gifts by how many keywords begin a word of theirs. Five letters stand in for a word's stem.
      query: |
        with recursive keywords(word, rest) as (
          select '', lower(:keywords) || ' '
          union all
          select trim(substr(rest, 1, instr(rest, ' '))), substr(rest, instr(rest, ' ') + 1)
          from keywords where rest <> ''
        )
        select id, title, price
        from gifts join keywords on instr(lower(' ' || title || ' ' || tags), ' ' || substr(word, 1, 5))
        where length(word) > 2 and word not in ('and', 'for', 'the', 'who', 'with', 'gift', 'gifts', 'present')
        group by id
        order by count(distinct word) desc, sold desc
        limit 5

output:
  # An id that no search returned is sent back to the model, and never reaches you.
  grounded: ["gifts[].id"]
  schema:
    type: object
    required: [gifts]
    additionalProperties: false
    properties:
      gifts:
        type: array
        minItems: 1
        maxItems: 3
        items:
          type: object
          required: [id, reason]
          additionalProperties: false
          properties:
            id: {type: string}
            reason: {type: string, maxLength: 160}
