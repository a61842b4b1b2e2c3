openapi: 3.1.0
info:
  title: ocuscreen
  description: Screens fundus photographs and OCT scans. Decision support that no
    regulator has cleared. It is not a diagnosis.
  version: 1.0.0
paths:
  /v1/screen:
    post:
      tags:
      - screenings
      summary: Screen
      description: 'Screens one patient''s images. What is acknowledged is already
        stored.


        They join the patient''s visit that has the same order, accession number or
        study, or for which a

        clinician has asked for a retake. The answer is then that screening''s next
        revision.'
      operationId: screen
      security:
      - HTTPBearer: []
      parameters:
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          description: A repeat gives the first's screening
          title: Idempotency-Key
        description: A repeat gives the first's screening
      - name: prefer
        in: header
        required: false
        schema:
          anyOf:
          - type: array
            items:
              type: string
          - type: 'null'
          description: '`respond-async` gives a 202'
          title: Prefer
        description: '`respond-async` gives a 202'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Screening'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '202':
          description: Stored, and not yet screened. Poll `Location`
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Pending'
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '421':
          description: Misdirected Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required:
              - images
              additionalProperties: false
              properties:
                images:
                  type: array
                  items:
                    type: string
                    format: binary
                  description: One patient's files
                context:
                  type: string
                  description: 'JSON: the patient, the order and the eyes'
  /v1/screenings/{screening_id}/images:
    post:
      tags:
      - screenings
      summary: Add Images
      description: Adds pictures to a visit, and gives its next revision.
      operationId: add_images
      security:
      - HTTPBearer: []
      parameters:
      - name: screening_id
        in: path
        required: true
        schema:
          type: string
          title: Screening Id
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          description: A repeat gives the first's screening
          title: Idempotency-Key
        description: A repeat gives the first's screening
      - name: prefer
        in: header
        required: false
        schema:
          anyOf:
          - type: array
            items:
              type: string
          - type: 'null'
          description: '`respond-async` gives a 202'
          title: Prefer
        description: '`respond-async` gives a 202'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Screening'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '202':
          description: Stored, and not yet screened. Poll `Location`
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Pending'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '421':
          description: Misdirected Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required:
              - images
              additionalProperties: false
              properties:
                images:
                  type: array
                  items:
                    type: string
                    format: binary
                  description: One patient's files
                context:
                  type: string
                  description: 'JSON: the patient, the order and the eyes'
  /v1/screenings/{screening_id}/images/{position}/remove:
    post:
      tags:
      - screenings
      summary: Remove Image
      description: Takes a stray picture out of a visit. One that shows disease needs
        the `review` role.
      operationId: remove_image
      security:
      - HTTPBearer: []
      parameters:
      - name: position
        in: path
        required: true
        schema:
          type: integer
          minimum: 0
          title: Position
      - name: screening_id
        in: path
        required: true
        schema:
          type: string
          title: Screening Id
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Justification'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Screening'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '204':
          description: Done; the result is hidden
  /v1/screenings:
    get:
      tags:
      - screenings
      summary: List Screenings
      description: Each screening's latest revision, newest first. `next` is the address
        of the next page.
      operationId: list_screenings
      security:
      - HTTPBearer: []
      parameters:
      - name: study_uid
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Study Uid
      - name: patient_id
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Patient Id
      - name: triage
        in: query
        required: false
        schema:
          anyOf:
          - $ref: '#/components/schemas/Triage'
          - type: 'null'
          title: Triage
      - name: held
        in: query
        required: false
        schema:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Held
      - name: flagged
        in: query
        required: false
        schema:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Flagged
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 200
          minimum: 1
          default: 50
          title: Limit
      - name: after
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            pattern: ^[0-9]{1,18}_[0-9a-f-]+$
          - type: 'null'
          description: Set by `next`
          title: After
        description: Set by `next`
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
  /v1/screenings/{screening_id}:
    get:
      tags:
      - screenings
      summary: Get Screening
      description: A queued request that could not be screened gives the error that
        it would have got.
      operationId: get_screening
      security:
      - HTTPBearer: []
      parameters:
      - name: screening_id
        in: path
        required: true
        schema:
          type: string
          title: Screening Id
      - name: revision
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 1
            exclusiveMaximum: 2147483648
          - type: 'null'
          description: The latest if absent
          title: Revision
        description: The latest if absent
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Screening'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '202':
          description: Stored, and not yet screened. Poll `Location`
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Pending'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
  /v1/screenings/{screening_id}/deliveries:
    get:
      tags:
      - screenings
      summary: List Deliveries
      description: What has become of each revision's reports.
      operationId: list_deliveries
      security:
      - HTTPBearer: []
      parameters:
      - name: screening_id
        in: path
        required: true
        schema:
          type: string
          title: Screening Id
      - name: revision
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 1
            exclusiveMaximum: 2147483648
          - type: 'null'
          description: The latest if absent
          title: Revision
        description: The latest if absent
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: '#/components/schemas/Delivery'
                title: Response List Deliveries
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
  /v1/screenings/{screening_id}/images/{position}/overlays/{finding}:
    get:
      tags:
      - reports
      summary: Get Overlay
      description: The photograph or the B-scan, with the finding's heat map and result.
      operationId: get_overlay
      security:
      - HTTPBearer: []
      parameters:
      - name: position
        in: path
        required: true
        schema:
          type: integer
          minimum: 0
          description: In the screening's `images`, from 0
          title: Position
        description: In the screening's `images`, from 0
      - name: finding
        in: path
        required: true
        schema:
          $ref: '#/components/schemas/Finding'
      - name: screening_id
        in: path
        required: true
        schema:
          type: string
          title: Screening Id
      - name: revision
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 1
            exclusiveMaximum: 2147483648
          - type: 'null'
          description: The latest if absent
          title: Revision
        description: The latest if absent
      responses:
        '200':
          description: Successful Response
          content:
            image/png:
              schema:
                type: string
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
  /v1/screenings/{screening_id}/images/{position}/fluorescence:
    get:
      tags:
      - reports
      summary: Get Simulated Fluorescence
      description: The photograph with its green doubled and its blue removed. It
        is not an angiogram.
      operationId: get_simulated_fluorescence
      security:
      - HTTPBearer: []
      parameters:
      - name: position
        in: path
        required: true
        schema:
          type: integer
          minimum: 0
          description: In the screening's `images`, from 0
          title: Position
        description: In the screening's `images`, from 0
      - name: screening_id
        in: path
        required: true
        schema:
          type: string
          title: Screening Id
      - name: revision
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 1
            exclusiveMaximum: 2147483648
          - type: 'null'
          description: The latest if absent
          title: Revision
        description: The latest if absent
      responses:
        '200':
          description: Successful Response
          content:
            image/png:
              schema:
                type: string
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
  /v1/screenings/{screening_id}/images/{position}/overlay.dcm:
    get:
      tags:
      - reports
      summary: Get Secondary Capture
      description: The overlay as the PACS receives it.
      operationId: get_secondary_capture
      security:
      - HTTPBearer: []
      parameters:
      - name: position
        in: path
        required: true
        schema:
          type: integer
          minimum: 0
          description: In the screening's `images`, from 0
          title: Position
        description: In the screening's `images`, from 0
      - name: screening_id
        in: path
        required: true
        schema:
          type: string
          title: Screening Id
      - name: revision
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 1
            exclusiveMaximum: 2147483648
          - type: 'null'
          description: The latest if absent
          title: Revision
        description: The latest if absent
      responses:
        '200':
          description: Successful Response
          content:
            application/dicom:
              schema:
                type: string
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
  /v1/screenings/{screening_id}/report.dcm:
    get:
      tags:
      - reports
      summary: Get Structured Report
      description: The TID 1500 SR as the PACS receives it.
      operationId: get_structured_report
      security:
      - HTTPBearer: []
      parameters:
      - name: screening_id
        in: path
        required: true
        schema:
          type: string
          title: Screening Id
      - name: revision
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 1
            exclusiveMaximum: 2147483648
          - type: 'null'
          description: The latest if absent
          title: Revision
        description: The latest if absent
      responses:
        '200':
          description: Successful Response
          content:
            application/dicom:
              schema:
                type: string
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
  /v1/screenings/{screening_id}/report.pdf:
    get:
      tags:
      - reports
      summary: Get Pdf
      description: The one-page report.
      operationId: get_pdf
      security:
      - HTTPBearer: []
      parameters:
      - name: screening_id
        in: path
        required: true
        schema:
          type: string
          title: Screening Id
      - name: revision
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 1
            exclusiveMaximum: 2147483648
          - type: 'null'
          description: The latest if absent
          title: Revision
        description: The latest if absent
      responses:
        '200':
          description: Successful Response
          content:
            application/pdf:
              schema:
                type: string
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
  /v1/screenings/{screening_id}/report.hl7:
    get:
      tags:
      - reports
      summary: Get Oru
      description: The ORU^R01 as the EMR receives it.
      operationId: get_oru
      security:
      - HTTPBearer: []
      parameters:
      - name: screening_id
        in: path
        required: true
        schema:
          type: string
          title: Screening Id
      - name: revision
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 1
            exclusiveMaximum: 2147483648
          - type: 'null'
          description: The latest if absent
          title: Revision
        description: The latest if absent
      responses:
        '200':
          description: Successful Response
          content:
            x-application/hl7-v2+er7:
              schema:
                type: string
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
  /v1/screenings/{screening_id}/report.fhir:
    get:
      tags:
      - reports
      summary: Get Diagnostic Report
      description: The FHIR R4 DiagnosticReport and its Observations, as the FHIR
        server receives them.
      operationId: get_diagnostic_report
      security:
      - HTTPBearer: []
      parameters:
      - name: screening_id
        in: path
        required: true
        schema:
          type: string
          title: Screening Id
      - name: revision
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 1
            exclusiveMaximum: 2147483648
          - type: 'null'
          description: The latest if absent
          title: Revision
        description: The latest if absent
      responses:
        '200':
          description: Successful Response
          content:
            application/fhir+json:
              schema: {}
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
  /v1/worklist:
    get:
      tags:
      - review
      summary: List Cases
      description: 'By rank: 0 urgent, 1 unspecified abnormality, 2 referral, 3 the
        rest. Then oldest first.'
      operationId: list_cases
      security:
      - HTTPBearer: []
      parameters:
      - name: q
        in: query
        required: false
        schema:
          type: string
          maxLength: 200
          description: The start of a name, an id or an accession number
          default: ''
          title: Q
        description: The start of a name, an id or an accession number
      - name: after
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            pattern: ^[0-3]_[0-9]{1,18}_[0-9a-f-]+$
          - type: 'null'
          description: Set by `next`
          title: After
        description: Set by `next`
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 200
          minimum: 1
          default: 50
          title: Limit
      - name: standing
        in: query
        required: false
        schema:
          $ref: '#/components/schemas/Standing'
          default: waiting
      - name: rank
        in: query
        required: false
        schema:
          anyOf:
          - $ref: '#/components/schemas/Rank'
          - type: 'null'
          title: Rank
      - name: colour
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - green
            - yellow
            - red
            - hidden
            type: string
          - type: 'null'
          title: Colour
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Worklist'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
  /v1/worklist/{screening_id}:
    get:
      tags:
      - review
      summary: Get Ungraded
      description: The case without its result, which is how an audit or a shadow
        case is graded.
      operationId: get_ungraded
      security:
      - HTTPBearer: []
      parameters:
      - name: screening_id
        in: path
        required: true
        schema:
          type: string
          title: Screening Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ungraded'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
  /v1/worklist/{screening_id}/images/{position}:
    get:
      tags:
      - review
      summary: Get Picture
      description: The image with nothing drawn on it.
      operationId: get_picture
      security:
      - HTTPBearer: []
      parameters:
      - name: screening_id
        in: path
        required: true
        schema:
          type: string
          title: Screening Id
      - name: position
        in: path
        required: true
        schema:
          type: integer
          minimum: 0
          description: In the screening's `images`, from 0
          title: Position
        description: In the screening's `images`, from 0
      - name: frame
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            maximum: 65536
            minimum: 1
          - type: 'null'
          description: Of a volume, from 1
          title: Frame
        description: Of a volume, from 1
      - name: full
        in: query
        required: false
        schema:
          type: boolean
          description: At the camera's own size, to zoom into
          default: false
          title: Full
        description: At the camera's own size, to zoom into
      responses:
        '200':
          description: Successful Response
          content:
            image/jpeg:
              schema:
                type: string
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
  /v1/screenings/{screening_id}/review:
    post:
      tags:
      - review
      summary: Review
      description: 'Signs the screening in the key''s name, and sends the final or
        the corrected reports.


        If `awaits` is set in the answer, the reading is stored, and awaits another
        reader.'
      operationId: review
      security:
      - HTTPBearer: []
      parameters:
      - name: screening_id
        in: path
        required: true
        schema:
          type: string
          title: Screening Id
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Opinion'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Screening'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
  /v1/dicomweb/studies:
    post:
      tags:
      - dicomweb
      summary: Store Instances
      description: Each study is screened once it has gone quiet.
      operationId: store_instances
      requestBody:
        content:
          multipart/related:
            schema:
              type: string
              format: binary
        required: true
      responses:
        '200':
          description: Every object is stored
          content:
            application/dicom+json:
              schema:
                type: object
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '202':
          description: Some are stored
          content:
            application/dicom+json:
              schema:
                type: object
        '409':
          description: None is stored
          content:
            application/dicom+json:
              schema:
                type: object
        '415':
          description: Unsupported Media Type
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '421':
          description: Misdirected Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
      security:
      - HTTPBearer: []
  /v1/dicomweb/studies/{study_uid}:
    post:
      tags:
      - dicomweb
      summary: Store In Study
      description: An object of another study is refused.
      operationId: store_in_study
      security:
      - HTTPBearer: []
      parameters:
      - name: study_uid
        in: path
        required: true
        schema:
          type: string
          title: Study Uid
      responses:
        '200':
          description: Every object is stored
          content:
            application/dicom+json:
              schema:
                type: object
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '202':
          description: Some are stored
          content:
            application/dicom+json:
              schema:
                type: object
        '409':
          description: None is stored
          content:
            application/dicom+json:
              schema:
                type: object
        '415':
          description: Unsupported Media Type
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '421':
          description: Misdirected Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
      requestBody:
        required: true
        content:
          multipart/related:
            schema:
              type: string
              format: binary
  /v1/screenings/{screening_id}/release:
    post:
      tags:
      - administration
      summary: Release
      description: Dismisses the screening's flags. If they held it, it is sent, as
        a new revision.
      operationId: release
      security:
      - HTTPBearer: []
      parameters:
      - name: screening_id
        in: path
        required: true
        schema:
          type: string
          title: Screening Id
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Justification'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Screening'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
  /v1/screenings/{screening_id}/withdraw:
    post:
      tags:
      - administration
      summary: Withdraw
      description: Sends a retraction wherever a report of it went.
      operationId: withdraw
      security:
      - HTTPBearer: []
      parameters:
      - name: screening_id
        in: path
        required: true
        schema:
          type: string
          title: Screening Id
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Justification'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Screening'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
  /v1/screenings/{screening_id}/reassign:
    post:
      tags:
      - administration
      summary: Reassign
      description: Withdraws the screening, and gives the right patient's new one.
      operationId: reassign
      security:
      - HTTPBearer: []
      parameters:
      - name: screening_id
        in: path
        required: true
        schema:
          type: string
          title: Screening Id
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reassignment'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Screening'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
  /v1/deliveries:
    get:
      tags:
      - administration
      summary: List Undelivered
      operationId: list_undelivered
      security:
      - HTTPBearer: []
      parameters:
      - name: state
        in: query
        required: false
        schema:
          $ref: '#/components/schemas/DeliveryState'
          default: refused
      - name: destination
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - pacs
            - emr
            - fhir
            type: string
          - type: 'null'
          title: Destination
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 100
          title: Limit
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: '#/components/schemas/Delivery'
                title: Response List Undelivered
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
  /v1/deliveries/replay:
    post:
      tags:
      - administration
      summary: Replay Refused
      description: Sends refused reports again, and gives those that were queued.
      operationId: replay_refused
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Refusals'
        required: true
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                items:
                  $ref: '#/components/schemas/Delivery'
                type: array
                title: Response Replay Refused
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
      security:
      - HTTPBearer: []
  /v1/jobs:
    get:
      tags:
      - administration
      summary: List Failing Jobs
      description: The background jobs whose latest run failed. Each is tried again.
      operationId: list_failing_jobs
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                items:
                  $ref: '#/components/schemas/FailingJob'
                type: array
                title: Response List Failing Jobs
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
      security:
      - HTTPBearer: []
  /v1/erasures:
    post:
      tags:
      - administration
      summary: Erase
      description: 'Deletes one patient''s results and images for good. It tells no
        destination.


        202 means that a running backup keeps the rows on the disk for now. They go
        within a minute of

        its end, and the same request then gives 200.'
      operationId: erase
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/WhoseData'
        required: true
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Erasure'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Erasure'
      security:
      - HTTPBearer: []
  /v1/audit:
    get:
      tags:
      - administration
      summary: List Audit
      description: Who read or changed which result, newest first.
      operationId: list_audit
      security:
      - HTTPBearer: []
      parameters:
      - name: screening_id
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Screening Id
      - name: actor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Actor
      - name: before
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 9007199254740992
          - type: 'null'
          description: An entry's `id`
          title: Before
        description: An entry's `id`
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 100
          title: Limit
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: '#/components/schemas/AuditEntry'
                title: Response List Audit
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
  /v1/amd/stage:
    post:
      tags:
      - amd
      summary: Stage
      description: Stages AMD by the rule table in use. Nothing is stored, and no
        screening changes.
      operationId: stage
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Biomarkers'
        required: true
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Staging'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
      security:
      - HTTPBearer: []
  /v1/progression:
    post:
      tags:
      - follow-up
      summary: Progression
      description: The slope of one eye's mean deviation, a forecast, the risk, an
        alert and the next test.
      operationId: progression
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/FieldHistory'
        required: true
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Progression'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                  code:
                    type: string
                    title: Code
                type: object
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
      security:
      - HTTPBearer: []
  /v1/timeline:
    get:
      tags:
      - follow-up
      summary: Timeline
      description: Each eye's probability of glaucoma and cup-to-disc ratio, in order
        of capture.
      operationId: timeline
      security:
      - HTTPBearer: []
      parameters:
      - name: patient_id
        in: query
        required: true
        schema:
          anyOf:
          - type: string
            maxLength: 64
          - type: 'null'
          title: Patient Id
      - name: issuer
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 64
          - type: 'null'
          description: Needed if the screenings name one
          title: Issuer
        description: Needed if the screenings name one
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Timeline'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '413':
          description: Request Entity Too Large
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '422':
          description: Unprocessable Entity
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                  code:
                    title: Code
                    type: string
                required:
                - title
                - status
                - detail
                - code
                title: ProblemDocument
                type: object
  /healthz:
    get:
      tags:
      - operations
      summary: Healthz
      description: The process is alive.
      operationId: healthz
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                additionalProperties:
                  type: string
                type: object
                title: Response Healthz
  /readyz:
    get:
      tags:
      - operations
      summary: Readyz
      description: HTTP and DICOM both take work.
      operationId: readyz
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Readiness'
        '503':
          description: Service Unavailable
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Readiness'
  /metrics:
    get:
      tags:
      - operations
      summary: Metrics
      operationId: metrics
      responses:
        '200':
          description: Successful Response
          content:
            text/plain; version=0.0.4; charset=utf-8:
              schema:
                type: string
components:
  schemas:
    Act:
      type: string
      enum:
      - agree
      - override
      - grade
      - retake
      - ungradable
      title: Act
    Action:
      type: string
      enum:
      - submit
      - screen
      - read
      - sign
      - deliver
      - replay
      - release
      - withdraw
      - reassign
      - remove_image
      - delete_images
      - erase
      - back_up
      - restore
      - make_key
      - revoke_key
      - make_user
      - remove_user
      - set_password
      - sign_in
      - acknowledge
      - export
      title: Action
    Amd:
      properties:
        stage:
          $ref: '#/components/schemas/Stage'
        stages:
          additionalProperties:
            type: number
            maximum: 1.0
            minimum: 0.0
          propertyNames:
            $ref: '#/components/schemas/Stage'
          type: object
          title: Stages
          description: Those that were assessed. They add up to 1.
        biomarkers:
          additionalProperties:
            type: number
            maximum: 1.0
            minimum: 0.0
          propertyNames:
            $ref: '#/components/schemas/Biomarker'
          type: object
          title: Biomarkers
        contributions:
          additionalProperties:
            additionalProperties:
              type: number
            propertyNames:
              $ref: '#/components/schemas/Biomarker'
            type: object
          propertyNames:
            $ref: '#/components/schemas/Stage'
          type: object
          title: Contributions
          description: What each biomarker added to each stage's score, or took from
            it.
        biomarkers_not_assessed:
          items:
            $ref: '#/components/schemas/Biomarker'
          type: array
          title: Biomarkers Not Assessed
        stages_not_assessed:
          items:
            $ref: '#/components/schemas/Stage'
          type: array
          title: Stages Not Assessed
          description: None of their defining features was assessed, so they are not
            ruled out.
        unvalidated:
          items:
            $ref: '#/components/schemas/Biomarker'
          type: array
          title: Unvalidated
          description: Their detectors learnt from model-labelled scans. A low value
            rules nothing out.
        urgency:
          $ref: '#/components/schemas/Urgency'
        summary:
          type: string
          title: Summary
        uncertainties:
          additionalProperties:
            type: number
            maximum: 1.0
            minimum: 0.0
          propertyNames:
            $ref: '#/components/schemas/Biomarker'
          type: object
          title: Uncertainties
        frames:
          type: integer
          title: Frames
        frames_graded:
          type: integer
          title: Frames Graded
        deciding_frames:
          items:
            type: integer
          type: array
          title: Deciding Frames
          description: Those that show each positive finding and biomarker best; or
            else the most doubtful one.
        heat_maps:
          additionalProperties:
            $ref: '#/components/schemas/ScanHeat'
          type: object
          title: Heat Maps
      additionalProperties: false
      type: object
      required:
      - stage
      - stages
      - biomarkers
      - contributions
      - biomarkers_not_assessed
      - stages_not_assessed
      - unvalidated
      - urgency
      - summary
      - uncertainties
      - frames
      - frames_graded
      - deciding_frames
      - heat_maps
      title: Amd
      description: What one B-scan or one volume shows. Frames count from 1, as in
        DICOM.
    AuditEntry:
      properties:
        id:
          type: integer
          title: Id
        at:
          type: string
          format: date-time
          title: At
        actor:
          type: string
          title: Actor
        action:
          $ref: '#/components/schemas/Action'
        screening_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Screening Id
        revision:
          anyOf:
          - type: integer
          - type: 'null'
          title: Revision
        detail:
          anyOf:
          - type: string
          - type: 'null'
          title: Detail
      additionalProperties: false
      type: object
      required:
      - id
      - at
      - actor
      - action
      - screening_id
      - revision
      - detail
      title: AuditEntry
    Awaiting:
      type: string
      enum:
      - second_reader
      - arbitration
      title: Awaiting
      description: The reading that a case still needs before its verdict is settled.
    Biomarker:
      type: string
      enum:
      - drusen
      - large_drusen
      - neovascular
      - intraretinal_fluid
      - subretinal_fluid
      - hyperreflective_material
      - geographic_atrophy
      - fibrovascular_detachment
      - fibrosis
      title: Biomarker
      description: A sign of AMD on OCT. Those with a column in the manifest carry
        its name.
    Biomarkers:
      properties:
        biomarkers:
          additionalProperties:
            type: number
            maximum: 1.0
            minimum: 0.0
          propertyNames:
            $ref: '#/components/schemas/Biomarker'
          type: object
          minProperties: 1
          title: Biomarkers
          description: From 0 (absent) to 1 (present). One that is left out, or null,
            is not assessed.
      additionalProperties: false
      type: object
      required:
      - biomarkers
      title: Biomarkers
    Clinical:
      properties:
        iop_mmhg:
          anyOf:
          - type: number
            maximum: 90.0
            minimum: 0.0
          - type: 'null'
          title: Iop Mmhg
        cct_um:
          anyOf:
          - type: number
            maximum: 1200.0
            minimum: 200.0
          - type: 'null'
          title: Cct Um
        rnfl_um:
          anyOf:
          - type: number
            maximum: 400.0
            minimum: 10.0
          - type: 'null'
          title: Rnfl Um
        md_db:
          anyOf:
          - type: number
            maximum: 10.0
            minimum: -40.0
          - type: 'null'
          title: Md Db
      additionalProperties: false
      type: object
      title: Clinical
      description: One eye's measurements. The bounds are wider than any living eye,
        to catch wrong units.
    Decision:
      type: string
      enum:
      - no_referral
      - undetermined
      - retake
      - refer
      title: Decision
      description: What happens to the patient. Of several, the last in this list
        prevails.
    Delivery:
      properties:
        screening_id:
          type: string
          title: Screening Id
        revision:
          type: integer
          title: Revision
        destination:
          type: string
          title: Destination
        state:
          $ref: '#/components/schemas/DeliveryState'
          default: pending
        urgent:
          type: boolean
          title: Urgent
          default: false
        attempts:
          type: integer
          title: Attempts
          default: 0
        detail:
          anyOf:
          - type: string
          - type: 'null'
          title: Detail
          description: Why the last attempt failed.
        answer:
          anyOf:
          - type: string
          - type: 'null'
          title: Answer
          description: What the destination said of it.
      additionalProperties: false
      type: object
      required:
      - screening_id
      - revision
      - destination
      title: Delivery
    DeliveryState:
      type: string
      enum:
      - pending
      - delivered
      - refused
      - cancelled
      title: DeliveryState
    DicomSource:
      properties:
        study_uid:
          type: string
          title: Study Uid
        series_uid:
          type: string
          title: Series Uid
        sop_class_uid:
          type: string
          title: Sop Class Uid
        sop_instance_uid:
          type: string
          title: Sop Instance Uid
      additionalProperties: false
      type: object
      required:
      - study_uid
      - series_uid
      - sop_class_uid
      - sop_instance_uid
      title: DicomSource
    Disc:
      properties:
        vertical_cdr:
          type: number
          maximum: 1.0
          minimum: 0.0
          title: Vertical Cdr
        horizontal_cdr:
          type: number
          maximum: 1.0
          minimum: 0.0
          title: Horizontal Cdr
        area_cdr:
          type: number
          maximum: 1.0
          minimum: 0.0
          title: Area Cdr
        disc_area_px:
          type: integer
          title: Disc Area Px
        rim_area_px:
          type: integer
          title: Rim Area Px
        rim_widths_dd:
          $ref: '#/components/schemas/RimWidths'
        follows_isnt:
          type: boolean
          title: Follows Isnt
        disc_outline:
          items:
            prefixItems:
            - type: number
            - type: number
            type: array
            maxItems: 2
            minItems: 2
          type: array
          title: Disc Outline
        cup_outline:
          items:
            prefixItems:
            - type: number
            - type: number
            type: array
            maxItems: 2
            minItems: 2
          type: array
          title: Cup Outline
      additionalProperties: false
      type: object
      required:
      - vertical_cdr
      - horizontal_cdr
      - area_cdr
      - disc_area_px
      - rim_area_px
      - rim_widths_dd
      - follows_isnt
      - disc_outline
      - cup_outline
      title: Disc
      description: 'The optic disc''s measurements.


        Areas and outlines are in pixels of the upright, full-size image.'
    Erasure:
      properties:
        erased:
          items:
            type: string
          type: array
          title: Erased
          description: The ids of the screenings.
        other_issuers:
          items:
            anyOf:
            - type: string
            - type: 'null'
          type: array
          title: Other Issuers
          description: Those under which the same patient id is still stored, since
            they may be other people.
        complete:
          type: boolean
          title: Complete
          description: False while a backup still reads the old rows, and so keeps
            them in SQLite's files.
          default: true
      additionalProperties: false
      type: object
      required:
      - erased
      - other_issuers
      title: Erasure
    Exclusion:
      type: string
      enum:
      - superseded
      - removed
      title: Exclusion
      description: Why a picture does not count towards its visit's result.
    Eye:
      type: string
      enum:
      - right
      - left
      title: Eye
    EyeGrade:
      properties:
        retinopathy:
          anyOf:
          - type: integer
            maximum: 4.0
            minimum: 0.0
          - type: 'null'
          title: Retinopathy
          description: On the international scale. From 2 it refers the patient, and
            4 is urgent.
        maculopathy:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Maculopathy
          description: It refers the patient, and is the finding `macular_oedema`.
      additionalProperties: false
      type: object
      title: EyeGrade
      description: A reader's grade of one eye's diabetic disease.
    EyeResult:
      properties:
        status:
          $ref: '#/components/schemas/EyeStatus'
        not_assessed:
          items:
            $ref: '#/components/schemas/Finding'
          type: array
          title: Not Assessed
      additionalProperties: false
      type: object
      required:
      - status
      - not_assessed
      title: EyeResult
    EyeSource:
      type: string
      enum:
      - caller
      - tags
      - pixels
      title: EyeSource
    EyeStatus:
      type: string
      enum:
      - assessed
      - ungradable
      - not_received
      - absent
      title: EyeStatus
    FailingJob:
      properties:
        kind:
          type: string
          title: Kind
        screening_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Screening Id
          description: None for a scheduled chore.
        failures:
          type: integer
          title: Failures
        cause:
          type: string
          title: Cause
          description: Of the latest failure. The log has its traceback.
      additionalProperties: false
      type: object
      required:
      - kind
      - screening_id
      - failures
      - cause
      title: FailingJob
    Features:
      properties:
        brightness:
          type: number
          title: Brightness
          description: The median of the brightest channel, 0 to 255.
        contrast:
          type: number
          title: Contrast
          description: From the darkest twentieth to the brightest, in grey levels.
        saturation:
          type: number
          title: Saturation
        sharpness:
          anyOf:
          - type: number
          - type: 'null'
          title: Sharpness
          description: Vessel-scale contrast over disc-scale contrast, where a disc
            was found.
        disc_size:
          anyOf:
          - type: number
          - type: 'null'
          title: Disc Size
          description: The disc's diameter over the field's, which tells the lens's
            angle.
        disc_novelty:
          anyOf:
          - type: number
          - type: 'null'
          title: Disc Novelty
        retina_novelty:
          anyOf:
          - type: number
          - type: 'null'
          title: Retina Novelty
          description: How far the picture is from what each network was trained on.
      additionalProperties: false
      type: object
      required:
      - brightness
      - contrast
      - saturation
      title: Features
    FieldEstimate:
      properties:
        kind:
          type: string
          const: estimate
          title: Kind
          default: estimate
        mean_loss_db:
          anyOf:
          - type: number
          - type: 'null'
          title: Mean Loss Db
          description: How far the mean sensitivity lies below normal for the age.
            It is not a measured MD.
        defect_probability:
          anyOf:
          - type: number
          - type: 'null'
          title: Defect Probability
          description: That this loss is over 2 dB.
        severity:
          anyOf:
          - $ref: '#/components/schemas/Severity'
          - type: 'null'
        slope_db_per_year:
          anyOf:
          - type: number
          - type: 'null'
          title: Slope Db Per Year
        model:
          type: string
          title: Model
      additionalProperties: false
      type: object
      required:
      - model
      title: FieldEstimate
      description: 'A guess at the visual field from the disc''s shape. No report
        carries it.


        An output is null where it did no better on unseen patients than one guess
        for all.'
    FieldHistory:
      properties:
        visits:
          items:
            $ref: '#/components/schemas/FieldVisit'
          type: array
          maxItems: 500
          minItems: 1
          title: Visits
        age_at_first_visit:
          anyOf:
          - type: number
            maximum: 125.0
            minimum: 0.0
          - type: 'null'
          title: Age At First Visit
        forecast_dates:
          anyOf:
          - items:
              type: string
              format: date
              lt: '2200-01-01'
            type: array
            maxItems: 100
          - type: 'null'
          title: Forecast Dates
          description: 'If absent: one, three and five years after the last visit.'
      additionalProperties: false
      type: object
      required:
      - visits
      title: FieldHistory
      description: One eye's visits, in any order.
    FieldVisit:
      properties:
        date:
          type: string
          format: date
          title: Date
          lt: '2200-01-01'
        md_db:
          type: number
          maximum: 10.0
          minimum: -40.0
          title: Md Db
          description: Mean deviation. Loss is negative, as a Humphrey analyser prints
            it.
        psd_db:
          anyOf:
          - type: number
            maximum: 25.0
            minimum: 0.0
          - type: 'null'
          title: Psd Db
      additionalProperties: false
      type: object
      required:
      - date
      - md_db
      title: FieldVisit
    Finding:
      type: string
      enum:
      - glaucoma
      - disc_haemorrhage
      - diabetic_retinopathy
      - hypertensive_retinopathy
      - cataract
      - amd
      - macular_oedema
      - other_abnormality
      title: Finding
      description: A key of a result's `findings`, or an entry of its `not_assessed`.
    FindingResult:
      properties:
        probability:
          type: number
          maximum: 1.0
          minimum: 0.0
          title: Probability
        uncertainty:
          type: number
          maximum: 1.0
          minimum: 0.0
          title: Uncertainty
        positive:
          type: boolean
          title: Positive
        triage:
          $ref: '#/components/schemas/Triage'
        grade:
          anyOf:
          - type: integer
            maximum: 4.0
            minimum: 0.0
          - type: 'null'
          title: Grade
          description: Of diabetic retinopathy, on the international scale.
        urgent:
          type: boolean
          title: Urgent
          default: false
        streams:
          anyOf:
          - $ref: '#/components/schemas/Streams'
          - type: 'null'
          description: Of glaucoma, where clinical values were given.
      additionalProperties: false
      type: object
      required:
      - probability
      - uncertainty
      - positive
      - triage
      title: FindingResult
    Flag:
      properties:
        kind:
          $ref: '#/components/schemas/FlagKind'
        other_screening:
          anyOf:
          - type: string
          - type: 'null'
          title: Other Screening
      additionalProperties: false
      type: object
      required:
      - kind
      title: Flag
    FlagKind:
      type: string
      enum:
      - other_patient
      - same_pixels
      - mixed_study
      - changed_resend
      - after_withdrawal
      - old_study
      - other_identity
      - mixed_dates
      - future_capture
      title: FlagKind
    Forecast:
      properties:
        date:
          type: string
          format: date
          title: Date
        md_db:
          type: number
          title: Md Db
        interval:
          prefixItems:
          - type: number
          - type: number
          type: array
          maxItems: 2
          minItems: 2
          title: Interval
      additionalProperties: false
      type: object
      required:
      - date
      - md_db
      - interval
      title: Forecast
    HeatMap:
      properties:
        x:
          type: number
          title: X
        y:
          type: number
          title: Y
        side:
          type: number
          title: Side
        rows:
          items:
            items:
              type: integer
            type: array
          type: array
          title: Rows
          description: 0 to 100.
      additionalProperties: false
      type: object
      required:
      - x
      - y
      - side
      - rows
      title: HeatMap
      description: Grad-CAM over a square of the image, given by its centre and side
        in pixels.
    ImageResult:
      properties:
        name:
          type: string
          title: Name
        modality:
          $ref: '#/components/schemas/Modality'
        eye:
          anyOf:
          - $ref: '#/components/schemas/Eye'
          - type: 'null'
        eye_source:
          anyOf:
          - $ref: '#/components/schemas/EyeSource'
          - type: 'null'
        eye_in_picture:
          anyOf:
          - $ref: '#/components/schemas/Eye'
          - type: 'null'
          description: The eye that the pixels plainly show, whatever the image is
            labelled.
        quality:
          $ref: '#/components/schemas/Quality'
        findings:
          additionalProperties:
            $ref: '#/components/schemas/FindingResult'
          propertyNames:
            $ref: '#/components/schemas/Finding'
          type: object
          title: Findings
          default: {}
        disc:
          anyOf:
          - $ref: '#/components/schemas/Disc'
          - type: 'null'
        field_estimate:
          anyOf:
          - $ref: '#/components/schemas/FieldEstimate'
          - type: 'null'
        amd:
          anyOf:
          - $ref: '#/components/schemas/Amd'
          - type: 'null'
        overlays:
          additionalProperties:
            type: string
          propertyNames:
            $ref: '#/components/schemas/Finding'
          type: object
          title: Overlays
          default: {}
        heat_maps:
          additionalProperties:
            $ref: '#/components/schemas/HeatMap'
          propertyNames:
            $ref: '#/components/schemas/Finding'
          type: object
          title: Heat Maps
          default: {}
        width:
          anyOf:
          - type: integer
          - type: 'null'
          title: Width
        height:
          anyOf:
          - type: integer
          - type: 'null'
          title: Height
        dicom:
          anyOf:
          - $ref: '#/components/schemas/DicomSource'
          - type: 'null'
        camera:
          anyOf:
          - type: string
          - type: 'null'
          title: Camera
          description: As the caller or the tags name it.
        features:
          anyOf:
          - $ref: '#/components/schemas/Features'
          - type: 'null'
        captured_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Captured At
        added_in:
          type: integer
          title: Added In
          description: The first revision that could hold it.
          default: 1
        excluded:
          anyOf:
          - $ref: '#/components/schemas/Exclusion'
          - type: 'null'
          description: An excluded picture keeps its position and its quality, and
            has no findings.
      additionalProperties: false
      type: object
      required:
      - name
      - modality
      - quality
      title: ImageResult
    Justification:
      properties:
        reason:
          type: string
          maxLength: 1000
          minLength: 1
          pattern: ^[^\x00]*$
          title: Reason
          description: Kept in the audit trail, and sent to no chart.
      additionalProperties: false
      type: object
      required:
      - reason
      title: Justification
    Listed:
      properties:
        screening_id:
          type: string
          title: Screening Id
        standing:
          $ref: '#/components/schemas/Standing'
        rank:
          $ref: '#/components/schemas/Rank'
        since:
          type: string
          format: date-time
          title: Since
        is_overdue:
          type: boolean
          title: Is Overdue
        colour:
          type: string
          title: Colour
          description: The triage, or `hidden`.
        outcome:
          anyOf:
          - type: string
          - type: 'null'
          title: Outcome
          description: The decision, or `withdrawn`.
        reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Reason
        awaits:
          anyOf:
          - $ref: '#/components/schemas/Awaiting'
          - type: 'null'
        patient_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Patient Id
        patient_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Patient Name
        accession_number:
          anyOf:
          - type: string
          - type: 'null'
          title: Accession Number
      additionalProperties: false
      type: object
      required:
      - screening_id
      - standing
      - rank
      - since
      - is_overdue
      - colour
      - outcome
      - reason
      - awaits
      - patient_id
      - patient_name
      - accession_number
      title: Listed
      description: A case. It does not say why a result is hidden, since an audit's
        is known to be green.
    Modality:
      type: string
      enum:
      - fundus
      - oct
      - other
      title: Modality
      description: The one table of the kinds of image.
    NotScreened:
      properties:
        name:
          type: string
          title: Name
        reason:
          type: string
          title: Reason
      additionalProperties: false
      type: object
      required:
      - name
      - reason
      title: NotScreened
    Opinion:
      properties:
        revision:
          type: integer
          exclusiveMaximum: 2147483648.0
          minimum: 1.0
          title: Revision
          description: The one that they looked at. It must still be the latest.
        action:
          $ref: '#/components/schemas/Act'
          description: '`grade` is for a case whose result is hidden; `ungradable`
            refers the patient.'
        findings:
          patternProperties:
            ^(right|left|image-[0-9]{1,4})$:
              additionalProperties:
                type: boolean
              propertyNames:
                $ref: '#/components/schemas/Finding'
              type: object
          type: object
          title: Findings
          description: Present or absent, by eye. The model's result stands for any
            that is left out.
          default: {}
        grades:
          patternProperties:
            ^(right|left|image-[0-9]{1,4})$:
              $ref: '#/components/schemas/EyeGrade'
          type: object
          title: Grades
          default: {}
        eyes:
          anyOf:
          - items:
              $ref: '#/components/schemas/Eye'
            type: array
            maxItems: 2
            minItems: 1
          - type: 'null'
          title: Eyes
          description: For a retake. Without it, those that lack a gradable image,
            or else both.
        decision:
          anyOf:
          - $ref: '#/components/schemas/Decision'
          - type: 'null'
          description: With `override` or `grade`. Without it, it follows from the
            findings.
        urgency:
          anyOf:
          - $ref: '#/components/schemas/Urgency'
          - type: 'null'
        comment:
          type: string
          maxLength: 1000
          title: Comment
          description: It goes into the report.
          default: ''
      additionalProperties: false
      type: object
      required:
      - revision
      - action
      title: Opinion
      description: What a clinician says of one revision.
    Page:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Screening'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
      type: object
      required:
      - items
      - next
      title: Page
    Patient:
      properties:
        id:
          anyOf:
          - type: string
            maxLength: 64
          - type: 'null'
          title: Id
        issuer:
          anyOf:
          - type: string
            maxLength: 64
          - type: 'null'
          title: Issuer
        name:
          anyOf:
          - type: string
            maxLength: 200
          - type: 'null'
          title: Name
          description: 'In DICOM''s order: family^given^middle^prefix^suffix.'
        birth_date:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: Birth Date
        sex:
          anyOf:
          - $ref: '#/components/schemas/Sex'
          - type: 'null'
        ethnicity:
          anyOf:
          - type: string
            maxLength: 64
          - type: 'null'
          title: Ethnicity
      additionalProperties: false
      type: object
      title: Patient
    Pending:
      properties:
        id:
          type: string
          title: Id
        status:
          type: string
          const: pending
          title: Status
          default: pending
      additionalProperties: false
      type: object
      required:
      - id
      title: Pending
      description: A request that is stored, and not yet screened.
    PlainImage:
      properties:
        place:
          type: string
          title: Place
          description: The key for its eye in a verdict's `findings`.
        modality:
          $ref: '#/components/schemas/Modality'
        frames:
          type: integer
          title: Frames
        picture:
          type: string
          title: Picture
        excluded:
          anyOf:
          - $ref: '#/components/schemas/Exclusion'
          - type: 'null'
          description: An excluded image does not count, and is not to be graded.
      additionalProperties: false
      type: object
      required:
      - place
      - modality
      - frames
      - picture
      - excluded
      title: PlainImage
    Point:
      properties:
        screening_id:
          type: string
          title: Screening Id
        captured_at:
          type: string
          format: date-time
          title: Captured At
          description: When the screening was made, if nothing says when its photographs
            were taken.
        glaucoma_probability:
          type: number
          title: Glaucoma Probability
          description: The photographs' own, with no clinical values.
        vertical_cdr:
          type: number
          title: Vertical Cdr
        model:
          type: string
          title: Model
          description: Probabilities from different bundles are not on one scale.
      additionalProperties: false
      type: object
      required:
      - screening_id
      - captured_at
      - glaucoma_probability
      - vertical_cdr
      - model
      title: Point
      description: 'One eye at one screening: the means over its gradable photographs.'
    Problem:
      type: string
      enum:
      - unreadable
      - not_fundus
      - wide_field
      - several_pictures
      - disc_out_of_frame
      - macula_out_of_frame
      - too_few_pixels
      - too_dark
      - shadow
      - too_bright
      - blur
      - noise
      - false_colour
      - unfamiliar
      - no_retina
      - low_signal
      - upside_down
      - not_macula
      - disc_scan
      title: Problem
    Progression:
      properties:
        slope_db_per_year:
          anyOf:
          - type: number
          - type: 'null'
          title: Slope Db Per Year
          description: By least squares. Null with fewer than three visits or under
            a year of follow-up.
        slope_interval:
          anyOf:
          - prefixItems:
            - type: number
            - type: number
            type: array
            maxItems: 2
            minItems: 2
          - type: 'null'
          title: Slope Interval
        severity:
          $ref: '#/components/schemas/Severity'
          description: Of the last visit.
        progression_risk:
          type: number
          maximum: 1.0
          minimum: 0.0
          title: Progression Risk
          description: That MD, three years after the last visit, is 2 dB or more
            below the mean of the last two.
        alert:
          type: boolean
          title: Alert
          description: The eye has lost 2 dB since its first two visits, or is on
            course to within three years.
        forecast:
          items:
            $ref: '#/components/schemas/Forecast'
          type: array
          title: Forecast
        next_test_months:
          type: integer
          title: Next Test Months
        next_test_date:
          type: string
          format: date
          title: Next Test Date
        reasons:
          items:
            type: string
          type: array
          title: Reasons
        model:
          type: string
          title: Model
      additionalProperties: false
      type: object
      required:
      - slope_db_per_year
      - slope_interval
      - severity
      - progression_risk
      - alert
      - forecast
      - next_test_months
      - next_test_date
      - reasons
      - model
      title: Progression
      description: The course of one eye's visual field. Intervals are 90%.
    Proposal:
      properties:
        decision:
          $ref: '#/components/schemas/Decision'
        urgency:
          $ref: '#/components/schemas/Urgency'
        triage:
          $ref: '#/components/schemas/Triage'
        reasons:
          items:
            type: string
          type: array
          title: Reasons
          description: '`grounds` in the words that were reported, gravest first.'
        grounds:
          items:
            $ref: '#/components/schemas/Reason'
          type: array
          title: Grounds
          description: The reasons as values.
          default: []
      additionalProperties: false
      type: object
      required:
      - decision
      - urgency
      - triage
      - reasons
      title: Proposal
      description: What the model's findings added up to, before a clinician signed.
    Quality:
      properties:
        gradable:
          type: boolean
          title: Gradable
          description: Whether it is good enough for any finding.
        score:
          type: number
          maximum: 1.0
          minimum: 0.0
          title: Score
          description: Higher is better; below 0.5 the image is ungradable.
        problems:
          items:
            $ref: '#/components/schemas/Problem'
          type: array
          title: Problems
          description: 'A gradable image may have some: they are why it does not serve
            for every finding.'
        gradable_for:
          items:
            $ref: '#/components/schemas/Finding'
          type: array
          title: Gradable For
          description: The findings that it is good enough to rule out.
          default: []
      additionalProperties: false
      type: object
      required:
      - gradable
      - score
      - problems
      title: Quality
    Rank:
      type: integer
      enum:
      - 0
      - 1
      - 2
      - 3
      title: Rank
      description: The order of the worklist.
    Readiness:
      properties:
        ready:
          type: boolean
          title: Ready
        checks:
          additionalProperties:
            type: boolean
          type: object
          title: Checks
        device:
          type: string
          enum:
          - cpu
          - cuda
          title: Device
        models:
          additionalProperties:
            type: string
          propertyNames:
            $ref: '#/components/schemas/Modality'
          type: object
          title: Models
      type: object
      required:
      - ready
      - checks
      - device
      - models
      title: Readiness
    Reading:
      properties:
        account:
          type: string
          title: Account
          description: The user or the key.
        review:
          $ref: '#/components/schemas/Review'
        reasons:
          items:
            type: string
          type: array
          title: Reasons
        grounds:
          items:
            $ref: '#/components/schemas/Reason'
          type: array
          title: Grounds
      additionalProperties: false
      type: object
      required:
      - account
      - review
      - reasons
      - grounds
      title: Reading
      description: One reader's verdict, where a case is read more than once.
    Reason:
      properties:
        code:
          $ref: '#/components/schemas/ReasonCode'
        eye:
          anyOf:
          - $ref: '#/components/schemas/Eye'
          - type: 'null'
        image:
          anyOf:
          - type: integer
          - type: 'null'
          title: Image
          description: The position in `images`, where it speaks of an image of unknown
            side.
        findings:
          items:
            $ref: '#/components/schemas/Finding'
          type: array
          title: Findings
          default: []
        problems:
          items:
            $ref: '#/components/schemas/Problem'
          type: array
          title: Problems
          default: []
        values:
          additionalProperties:
            anyOf:
            - type: integer
            - type: number
            - type: string
          type: object
          title: Values
          description: The numbers and names that its sentence quotes.
          default: {}
        triage:
          $ref: '#/components/schemas/Triage'
          default: yellow
        decision:
          $ref: '#/components/schemas/Decision'
          default: no_referral
        urgent:
          type: boolean
          title: Urgent
          default: false
      additionalProperties: false
      type: object
      required:
      - code
      title: Reason
      description: One thing said about the patient. A screening is as grave as the
        gravest of them.
    ReasonCode:
      type: string
      enum:
      - suspected
      - not_ruled_out
      - unlikely
      - mild_retinopathy
      - oct_stage
      - large_cup
      - modalities_disagree
      - asymmetry
      - cup_grown
      - risk_risen
      - disc_changed
      - clinical_risk
      - clinical_referral
      - lowered_threshold
      - pressure
      - not_assessed
      - ungradable
      - outside_use
      - lens_opaque
      - looks_like_other_eye
      - absent_eye_sent
      - unread
      - unreadable
      - not_received
      - not_identified
      - child
      - decoding_failed
      - other_patient
      - mixed_study
      - other_identity
      - mixed_dates
      - future_capture
      - changed_resend
      - after_withdrawal
      - reopened
      - retake_answered
      - standing_referral
      - present
      - graded
      - provisional
      - cleared
      - decided
      - retake_asked
      - referred_ungraded
      title: ReasonCode
      description: The one table of reasons.
    Reassignment:
      properties:
        reason:
          type: string
          maxLength: 1000
          minLength: 1
          pattern: ^[^\x00]*$
          title: Reason
          description: Kept in the audit trail, and sent to no chart.
        patient:
          $ref: '#/components/schemas/Patient'
        accession_number:
          anyOf:
          - type: string
            maxLength: 64
          - type: 'null'
          title: Accession Number
        order_number:
          anyOf:
          - type: string
            maxLength: 64
          - type: 'null'
          title: Order Number
        study_uid:
          anyOf:
          - type: string
            maxLength: 64
            pattern: ^[0-9]+(\.[0-9]+)+$
          - type: 'null'
          title: Study Uid
          description: The right patient's study in the PACS. Without it the report
            goes into a new one.
      additionalProperties: false
      type: object
      required:
      - reason
      - patient
      title: Reassignment
      description: The old order, accession number and study are the wrong patient's,
        and are not kept.
    Refusals:
      properties:
        screening_id:
          anyOf:
          - type: string
            maxLength: 64
            minLength: 1
          - type: 'null'
          title: Screening Id
        destination:
          anyOf:
          - type: string
            enum:
            - pacs
            - emr
            - fhir
          - type: 'null'
          title: Destination
      additionalProperties: false
      type: object
      title: Refusals
      description: What is left out does not narrow the choice.
    Review:
      properties:
        reviewer:
          type: string
          title: Reviewer
        signed_at:
          type: string
          format: date-time
          title: Signed At
        action:
          $ref: '#/components/schemas/Act'
        decision:
          $ref: '#/components/schemas/Decision'
        urgency:
          $ref: '#/components/schemas/Urgency'
        findings:
          patternProperties:
            ^(right|left|image-[0-9]{1,4})$:
              additionalProperties:
                type: boolean
              propertyNames:
                $ref: '#/components/schemas/Finding'
              type: object
          type: object
          title: Findings
          description: Only those that the clinician graded or agreed with.
          default: {}
        grades:
          patternProperties:
            ^(right|left|image-[0-9]{1,4})$:
              $ref: '#/components/schemas/EyeGrade'
          type: object
          title: Grades
          default: {}
        english_grades:
          patternProperties:
            ^(right|left|image-[0-9]{1,4})$:
              type: string
          type: object
          title: English Grades
          description: The same grades as R and M, if the site asks for those.
          default: {}
        eyes:
          items:
            $ref: '#/components/schemas/Eye'
          type: array
          title: Eyes
          description: Those to take again. The patient may be referred as well.
          default: []
        comment:
          type: string
          title: Comment
          default: ''
        model:
          $ref: '#/components/schemas/Proposal'
        blind:
          type: boolean
          title: Blind
          description: The model's result was hidden from them.
          default: false
        amends:
          type: boolean
          title: Amends
          description: It differs from what stood before, in the decision, the urgency
            or a finding.
          default: false
        revision_seen:
          type: integer
          title: Revision Seen
          description: The one that they looked at.
          default: 1
        reopened:
          type: boolean
          title: Reopened
          description: An image has come since. The verdict stands, and nothing is
            sent, until the next one.
          default: false
        provisional:
          type: boolean
          title: Provisional
          description: Another reader has yet to confirm it.
          default: false
      additionalProperties: false
      type: object
      required:
      - reviewer
      - signed_at
      - action
      - decision
      - urgency
      - model
      title: Review
      description: A clinician's verdict.
    RimWidths:
      properties:
        inferior:
          type: number
          title: Inferior
        superior:
          type: number
          title: Superior
        nasal:
          type: number
          title: Nasal
        temporal:
          type: number
          title: Temporal
      additionalProperties: false
      type: object
      required:
      - inferior
      - superior
      - nasal
      - temporal
      title: RimWidths
      description: The neuroretinal rim's width in each quadrant, in disc diameters.
    ScanHeat:
      properties:
        frame:
          type: integer
          title: Frame
        left:
          type: number
          title: Left
        right:
          type: number
          title: Right
        top:
          items:
            type: number
          type: array
          title: Top
          description: The strip's upper edge, above the middle of each column of
            `rows`.
        depth:
          type: number
          title: Depth
        rows:
          items:
            items:
              type: integer
            type: array
          type: array
          title: Rows
          description: 0 to 100.
      additionalProperties: false
      type: object
      required:
      - frame
      - left
      - right
      - top
      - depth
      - rows
      title: ScanHeat
      description: Evidence over the strip of one B-scan that holds the retina, in
        that scan's pixels.
    Screening:
      properties:
        id:
          type: string
          title: Id
        revision:
          type: integer
          title: Revision
        status:
          $ref: '#/components/schemas/Status'
        review:
          anyOf:
          - $ref: '#/components/schemas/Review'
          - type: 'null'
        readings:
          items:
            $ref: '#/components/schemas/Reading'
          type: array
          title: Readings
          description: Each reader's verdict in turn, if these images are read more
            than once.
          default: []
        awaits:
          anyOf:
          - $ref: '#/components/schemas/Awaiting'
          - type: 'null'
        created_at:
          type: string
          format: date-time
          title: Created At
        study_uid:
          anyOf:
          - type: string
          - type: 'null'
          title: Study Uid
        patient:
          anyOf:
          - $ref: '#/components/schemas/Patient'
          - type: 'null'
        accession_number:
          anyOf:
          - type: string
          - type: 'null'
          title: Accession Number
        order_number:
          anyOf:
          - type: string
          - type: 'null'
          title: Order Number
        captured_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Captured At
        first_screened_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: First Screened At
          description: When the first revision was made, if this is a later one.
        held:
          type: boolean
          title: Held
          description: This revision is not sent anywhere.
          default: false
        confirms:
          type: boolean
          title: Confirms
          description: It only records a reading, which changed nothing that was sent.
            It is not sent either.
          default: false
        replaces:
          items:
            type: integer
          type: array
          title: Replaces
          description: The earlier revisions that were reported.
          default: []
        nonces:
          additionalProperties:
            type: string
          type: object
          title: Nonces
          description: 'A random value for each revision, from which its reports''
            identifiers follow.


            A restore from a backup can make a revision''s number come again, but
            never this.'
          default: {}
        finalised_in:
          anyOf:
          - type: integer
          - type: 'null'
          title: Finalised In
          description: The latest revision, this one included, that was released as
            final.
        withdrawal:
          anyOf:
          - $ref: '#/components/schemas/Withdrawal'
          - type: 'null'
        reassigned_from:
          anyOf:
          - type: string
          - type: 'null'
          title: Reassigned From
        flags:
          items:
            $ref: '#/components/schemas/Flag'
          type: array
          title: Flags
          description: 'Those open now: one can be raised or dismissed after the revision
            was made.'
          default: []
        decision:
          $ref: '#/components/schemas/Decision'
        urgency:
          $ref: '#/components/schemas/Urgency'
        triage:
          $ref: '#/components/schemas/Triage'
        reasons:
          items:
            type: string
          type: array
          title: Reasons
          description: '`grounds` in the words that were reported, gravest first.'
        grounds:
          items:
            $ref: '#/components/schemas/Reason'
          type: array
          title: Grounds
          description: The reasons as values.
          default: []
        eyes:
          additionalProperties:
            $ref: '#/components/schemas/EyeResult'
          propertyNames:
            $ref: '#/components/schemas/Eye'
          type: object
          title: Eyes
        images:
          items:
            $ref: '#/components/schemas/ImageResult'
          type: array
          title: Images
        not_screened:
          items:
            $ref: '#/components/schemas/NotScreened'
          type: array
          title: Not Screened
        clinical:
          additionalProperties:
            $ref: '#/components/schemas/Clinical'
          propertyNames:
            $ref: '#/components/schemas/Eye'
          type: object
          title: Clinical
        models:
          additionalProperties:
            type: string
          propertyNames:
            $ref: '#/components/schemas/Modality'
          type: object
          title: Models
        gate:
          anyOf:
          - type: string
          - type: 'null'
          title: Gate
          description: The label of the gate bundle. Release 1.0.0 had none.
        programme:
          items:
            $ref: '#/components/schemas/Finding'
          type: array
          title: Programme
          description: What each eye had to be cleared of. Release 1.0.0 did not record
            it.
          default: []
        threshold_group:
          anyOf:
          - type: string
          - type: 'null'
          title: Threshold Group
          description: 'The patient''s group, such as "sex: female", if a site lowered
            a threshold for it.'
      additionalProperties: false
      type: object
      required:
      - id
      - revision
      - status
      - created_at
      - study_uid
      - patient
      - accession_number
      - order_number
      - captured_at
      - decision
      - urgency
      - triage
      - reasons
      - eyes
      - images
      - not_screened
      - clinical
      - models
      title: Screening
    Severity:
      type: string
      enum:
      - minimal
      - early
      - moderate
      - advanced
      title: Severity
      description: A field's severity by mean deviation alone, which a small deep
        defect barely moves.
    Sex:
      type: string
      enum:
      - female
      - male
      - other
      - unknown
      title: Sex
    Stage:
      type: string
      enum:
      - none
      - early
      - intermediate
      - atrophic
      - neovascular
      - fibrotic
      title: Stage
      description: A stage of AMD, from the least to the most advanced.
    Staging:
      properties:
        stage:
          $ref: '#/components/schemas/Stage'
        stages:
          additionalProperties:
            type: number
            maximum: 1.0
            minimum: 0.0
          propertyNames:
            $ref: '#/components/schemas/Stage'
          type: object
          title: Stages
          description: Those that were assessed. They add up to 1.
        biomarkers:
          additionalProperties:
            type: number
            maximum: 1.0
            minimum: 0.0
          propertyNames:
            $ref: '#/components/schemas/Biomarker'
          type: object
          title: Biomarkers
        contributions:
          additionalProperties:
            additionalProperties:
              type: number
            propertyNames:
              $ref: '#/components/schemas/Biomarker'
            type: object
          propertyNames:
            $ref: '#/components/schemas/Stage'
          type: object
          title: Contributions
          description: What each biomarker added to each stage's score, or took from
            it.
        biomarkers_not_assessed:
          items:
            $ref: '#/components/schemas/Biomarker'
          type: array
          title: Biomarkers Not Assessed
        stages_not_assessed:
          items:
            $ref: '#/components/schemas/Stage'
          type: array
          title: Stages Not Assessed
          description: None of their defining features was assessed, so they are not
            ruled out.
        unvalidated:
          items:
            $ref: '#/components/schemas/Biomarker'
          type: array
          title: Unvalidated
          description: Their detectors learnt from model-labelled scans. A low value
            rules nothing out.
        urgency:
          $ref: '#/components/schemas/Urgency'
        summary:
          type: string
          title: Summary
      additionalProperties: false
      type: object
      required:
      - stage
      - stages
      - biomarkers
      - contributions
      - biomarkers_not_assessed
      - stages_not_assessed
      - unvalidated
      - urgency
      - summary
      title: Staging
    Standing:
      type: string
      enum:
      - waiting
      - retake
      - closed
      title: Standing
    Status:
      type: string
      enum:
      - preliminary
      - final
      - corrected
      - withdrawn
      title: Status
    Streams:
      properties:
        image:
          type: number
          title: Image
        clinical:
          type: number
          title: Clinical
        fused:
          type: number
          title: Fused
        model:
          type: string
          title: Model
      additionalProperties: false
      type: object
      required:
      - image
      - clinical
      - fused
      - model
      title: Streams
      description: Each stream's own probability of glaucoma, and their weighted mean.
    Timeline:
      properties:
        patient:
          $ref: '#/components/schemas/Patient'
        eyes:
          additionalProperties:
            items:
              $ref: '#/components/schemas/Point'
            type: array
          propertyNames:
            $ref: '#/components/schemas/Eye'
          type: object
          title: Eyes
          description: Oldest first.
      additionalProperties: false
      type: object
      required:
      - patient
      - eyes
      title: Timeline
    Triage:
      type: string
      enum:
      - green
      - yellow
      - red
      title: Triage
      description: How much a clinician must look, from least to most.
    Ungraded:
      properties:
        id:
          type: string
          title: Id
        revision:
          type: integer
          title: Revision
        patient:
          anyOf:
          - $ref: '#/components/schemas/Patient'
          - type: 'null'
        captured_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Captured At
        images:
          items:
            $ref: '#/components/schemas/PlainImage'
          type: array
          title: Images
      additionalProperties: false
      type: object
      required:
      - id
      - revision
      - patient
      - captured_at
      - images
      title: Ungraded
      description: All that grading needs, and nothing of the model's result.
    Urgency:
      type: string
      enum:
      - routine
      - urgent
      title: Urgency
    WhoseData:
      properties:
        patient_id:
          type: string
          maxLength: 64
          minLength: 1
          title: Patient Id
        issuer:
          anyOf:
          - type: string
            maxLength: 64
          - type: 'null'
          title: Issuer
      additionalProperties: false
      type: object
      required:
      - patient_id
      title: WhoseData
    Withdrawal:
      properties:
        by:
          type: string
          title: By
        reason:
          type: string
          title: Reason
        reassigned_to:
          anyOf:
          - type: string
          - type: 'null'
          title: Reassigned To
      additionalProperties: false
      type: object
      required:
      - by
      - reason
      title: Withdrawal
    Worklist:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Listed'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
      additionalProperties: false
      type: object
      required:
      - items
      - next
      title: Worklist
  securitySchemes:
    HTTPBearer:
      type: http
      scheme: bearer
