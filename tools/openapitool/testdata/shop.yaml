openapi: 3.0.3
info: {title: Shop, version: "1"}
servers:
  - url: https://{region}.shop.example/v1
    variables: {region: {default: eu}}
security: [{key: []}]
paths:
  /api/v2/carts/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      summary: Read a cart
      description: Returns the cart with its lines. Prices are in céntimos.
      parameters:
        - {name: id, in: query, schema: {type: integer}}
        - {name: "q[name]", in: query, schema: {type: string}}
        - {name: X-Api-Key, in: header, required: true, schema: {type: string}}
        - {name: X-Store, in: header, schema: {type: string}}
      responses: &ok
        "200": {description: Fine, content: {application/json: {schema: {type: object}}}}
    put:
      operationId: replaceCart
      requestBody:
        content:
          application/json:
            schema:
              allOf:
                - $ref: "#/components/schemas/Cart"
                - required: [created, total]
      responses: *ok
    delete:
      operationId: delete cart
      security: [{user: []}, {key: [], user: []}]
      responses: *ok
  /charges:
    post:
      operationId: createCharge
      security: [{client: [charge]}]
      parameters:
        - {name: Shop-Idempotency-Key, in: header, required: true, schema: {type: string, format: uuid}}
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              required: [amount]
              properties:
                amount: {type: integer}
                tags: {type: array, items: {type: string}}
                card: {type: object, properties: {name: {type: string}}}
            encoding:
              card: {style: deepObject, explode: true}
      responses: *ok
  /tags:
    post:
      security: []
      requestBody:
        content:
          application/json:
            schema: {type: array, items: {type: string}}
      responses: *ok
  /reviews:
    post:
      requestBody:
        content:
          multipart/form-data:
            schema:
              type: object
              properties: {text: {type: string}, photo: {type: string, format: binary}}
      responses: *ok
  /photos:
    post:
      operationId: upload
      requestBody:
        content:
          image/png: {schema: {type: string, format: binary}}
      responses: *ok
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Api-Key}
    user: {type: http, scheme: basic}
    client:
      type: oauth2
      flows: {clientCredentials: {tokenUrl: /token, scopes: {charge: Charge cards}}}
  schemas:
    Cart:
      type: object
      properties:
        id: {type: string}
        created: {type: string, readOnly: true}
        total: {type: integer, minimum: 0, exclusiveMinimum: true}
        note: {type: string, nullable: true, example: Ring twice}
        line: {$ref: "#/components/schemas/Line"}
    Line:
      type: object
      required: [id]
      properties:
        id: {type: string, readOnly: true}
        parts: {type: array, items: {$ref: "#/components/schemas/Line"}}
