name: search
description: Use first, to find which company documents bear on a question. Returns their paths. Do not use it to read one.
instructions: |
  Find the documents that bear on the request. Call search_documents with one keyword at a time, and try a synonym if
  nothing comes back. Stop after three searches, and answer with the paths that you found.
first_tool_choice: search_documents
limits: {steps: 8}
output:
  schema:
    type: object
    properties:
      paths: {type: array, items: {type: string}, maxItems: 4, description: The documents that bear on the request.}
    required: [paths]
    additionalProperties: false
  grounded: [{path: "paths[]", from: search_documents.path}]
tools:
  - name: search_documents
    description: Finds company documents by a keyword, and returns their paths and titles. Use it to learn which documents exist. It does not return their text.
    input:
      type: object
      properties:
        keyword: {type: string, minLength: 2, maxLength: 40, description: "One word, such as tents, north or supplier."}
      required: [keyword]
      additionalProperties: false
    sql:
      db: research.db
      query: select path, title from documents where instr(lower(title || ' ' || keywords), lower(:keyword)) order by published desc limit 10
