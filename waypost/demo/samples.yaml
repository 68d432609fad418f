# The demo's story, its people and policies, its other approvals by the name of the workflow that
# waits for each, and its runs.

# The refunds that the agent in story.py makes, under the policy support-refunds.
story:
  routine:
    - {order: 5001, amount: 12, cause: The beans were ground too fine}
    - {order: 5002, amount: 8, cause: The parcel came a week late}
    - {order: 5003, amount: 35, cause: A mug arrived broken}
  for_a_person:
    order: 5004
    amount: 138
    cause: The grinder arrived with a cracked hopper
    bought: [[Espresso grinder, 112], [Paper filters, 18], [Delivery, 8]]
    context: >-
      The customer wrote: "The grinder came cracked. The filters are fine, and I will keep them."
      I propose to refund the whole order.

# With their groups.
people:
  # The story's person, who is asked for nothing else.
  manager-1: [managers]
  reviewer-1: [reviewers, finance, release, marketing, replies, vouchers]
  finance-1: [finance]
  support-1: [support, vouchers]
  support-2: [support, vouchers]
  lead-1: [finance-leads]
  buyer-1: [purchasing]

# Who is away, and who stands in.
absences: {buyer-1: reviewer-1}

# Everyone above has an account in the fake Slack, and is in the channel of this group.
slack:
  channel: finance
  guest: guest-1
  # Who is asked for little else, so that no later digest buries the refunds.
  opens_as: finance-1
  tips:
    - Approve a refund, or reject it with a reason.
    - Decide one in Waypost, and watch its message change here.
    - "Press Review in #finance. Then try that as guest-1."

policies:
  support-refunds:
    owners: [group:managers]
    rules:
      - name: up-to-50
        when:
          - {path: /data/arguments/amount, above: 0, at_most: 50}
        then: approve
        budgets:
          - {per: 1d, sum: /data/arguments/amount, total: 500}
    stages:
      - reviewers: [group:managers]
    deadline: 3h
  refunds:
    stages:
      - reviewers: [group:finance]
        escalation:
          - {after: 1h, to: [group:finance-leads]}
    deadline: 4h
    claim_for: 10m
    reasons: [not-our-fault, wrong-amount, duplicate]
    decide_in_slack: true
  large-refunds:
    stages:
      - reviewers: [group:support]
      - reviewers: [group:finance]
        quorum: 2
        when: {path: /data/amount, above: 1000}
    remind_every: 2h
    deadline: 6h
    decide_in_slack: true
  purchases:
    stages:
      - reviewers: [group:purchasing]
    deadline: 16h
    calendar: {timezone: Europe/London, hours: "09:00-17:30", holidays: GB-ENG}
  replies:
    stages:
      - reviewers: [group:replies]
    deadline: 22h
    bulk_approve: true
  deploys:
    stages:
      - reviewers: [group:release]
    deadline: 8h
    on_deadline: cancel
  newsletter:
    stages:
      - reviewers: [group:marketing]
    deadline: 20h
    on_deadline: approve
  credit-limits:
    stages:
      - reviewers: [group:support]
        escalation:
          # Soon, so that it can be watched arriving in the inbox.
          - {after: 20s, to: [group:finance]}
    deadline: 12h
    decide_in_slack: true
  files:
    rules:
      - name: reads
        when:
          - path: /data/tool
            one_of: [read_text_file, read_multiple_files, list_directory, list_allowed_directories]
        then: approve
    stages:
      - reviewers: [group:reviewers]
    deadline: 1h

# The policy of four weeks of history, before and after it got its rule.
vouchers:
  before: |
    owners: [group:finance-leads]
    reasons: [too-generous, not-our-fault, duplicate]
    stages:
      - reviewers: [group:vouchers]
    deadline: 8h
  after: |
    owners: [group:finance-leads]
    reasons: [too-generous, not-our-fault, duplicate]
    rules:
      - name: small
        when:
          - {path: /data/amount, above: 0, at_most: 10}
        then: approve
        budgets:
          - {per: 1d, sum: /data/amount, total: 300}
          - {per: 7d, count: 2, by: /data/customer}
        sample: 25%
        pause_after: 3
    stages:
      - reviewers: [group:vouchers]
    deadline: 8h

# An attachment is `drawn` from the approval's `sale`, or has its `text` here.
# Approvals that arrive together become one digest in Slack, so `after_a_pause` first sends all that
# waits. Three pauses are the most: a person gets five messages quickly, and then one a minute.
approvals:
  refund:
    title: Refund €120 for order 1042
    subjects: ["customer:4711"]
    run: refund-1042
    policy: refunds
    requested_by: support-1@example.com
    context: >-
      The customer's espresso grinder arrived with a cracked hopper, and they sent a photo of their
      receipt that day. The agent may refund up to €50 by itself, so this one needs a person.
    draft:
      text: |
        Dear customer,

        We are sorry that your grinder arrived damaged. We have refunded **€120.00** to your card.

        | Item | Amount |
        | --- | ---: |
        | Espresso grinder | €112.00 |
        | Delivery | €8.00 |

        There is no need to send it back.

        Kind regards,
        Customer care
      data: {order: 1042, amount: 120, currency: EUR, return_required: false}
    editable:
      /text: {}
      /data/amount: {minimum: 0, maximum: 120}
    revisable: true
    metadata: {order: 1042}
    sale: {order: 1042, lines: [[Espresso grinder, 112], [Delivery, 8]]}
    attachments:
      receipt.jpg: {drawn: receipt}
      invoice.pdf: {drawn: invoice}

  refund-rung-up-twice:
    title: Refund €64 for order 1057
    subjects: ["customer:4820"]
    policy: refunds
    context: The customer bought one kettle in the shop, and the till counted two.
    draft:
      text: |
        Dear customer,

        You are right: your receipt lists the kettle twice. We have refunded **€64.00** to your card.

        ![The receipt](receipt.jpg)
      data: {order: 1057, amount: 64, currency: EUR}
    sale: {order: 1057, lines: [[Pouring kettle, 64], [Pouring kettle, 64], [Paper filters, 5.5]]}
    attachments:
      receipt.jpg: {drawn: receipt}

  refund-lost-parcel:
    title: Refund €72 for order 1063
    subjects: ["customer:5104"]
    policy: refunds
    context: The carrier has confirmed that the parcel is lost. The customer does not want another.
    draft:
      text: We are sorry that your parcel never arrived. We have refunded **€72.00** to your card.
      data: {order: 1063, amount: 72, currency: EUR}

  refund-subscription:
    after_a_pause: true
    title: Refund €84 for subscription 418
    subjects: ["customer:4933"]
    policy: refunds
    context: The subscription was paused, but billing went on for three months. Nothing was sent.
    draft:
      text: We charged you three times while your subscription was paused, and have refunded **€84.00**.
      data: {subscription: 418, amount: 84, currency: EUR}
    attachments:
      charges.csv:
        text: |
          Charge,Subscription,Amount (EUR),Parcel sent
          ch-7012,active,28.00,yes
          ch-7388,active,28.00,yes
          ch-7741,paused,28.00,no
          ch-8105,paused,28.00,no
          ch-8466,paused,28.00,no

  refund-course:
    after_a_pause: true
    title: Refund €95 for order 1071
    subjects: ["customer:5217"]
    policy: refunds
    context: We cancelled the barista course, and the customer cannot come on the new date.
    draft:
      text: We are sorry that the course was cancelled. We have refunded €95.00 to your card.
      data: {order: 1071, amount: 95, currency: EUR}

  large-refund:
    after_a_pause: true
    title: Refund €2,400 for order 977
    subjects: ["customer:3958"]
    run: refund-977
    policy: large-refunds
    requested_by: support-1@example.com
    context: >-
      A café's two-group machine failed twice under warranty, and the second repair did not hold.
      Lowering the amount voids the approvals so far.
    draft:
      data: {order: 977, amount: 2400, currency: EUR, collect_machine: true}
    editable:
      /data/amount: {minimum: 0, maximum: 2400}
      /data/collect_machine: {}
    so_far:
      - {by: support-2, action: approve, comment: Both repair reports are on the ticket.}
      - {by: finance-1, comment: "The supplier will credit us €1,900 of this."}
      - {by: finance-1, action: approve}

  purchase:
    title: Order 60 kg of green coffee
    run: purchase-88
    policy: purchases
    context: Stock of the house blend runs out in 12 days, and delivery takes 9.
    draft:
      data: {supplier: Highland Importers, kilograms: 60, price: 540, currency: EUR}
    form:
      type: object
      required: [cost_centre]
      properties:
        cost_centre: {title: Cost centre, enum: [Roastery, Retail, Wholesale]}
        deliver_by: {title: Deliver by, type: string, format: date}
        certificates:
          title: Certificates to ask for
          type: array
          items: {enum: [Organic, Fair trade, Origin]}
        insure: {title: Insure the shipment, type: boolean}

  deploy:
    title: Deploy checkout 2.14.1 to production
    run: deploy-2.14.1
    policy: deploys
    context: >-
      Payments have been timing out at peak hours. The change below ran for two hours in staging
      with **no failed payments**.
    draft:
      format: diff
      text: |
        --- a/deploy/checkout.yaml
        +++ b/deploy/checkout.yaml
        @@ -1,7 +1,7 @@
         service: checkout
        -image: checkout:2.14.0
        -replicas: 4
        +image: checkout:2.14.1
        +replicas: 6
         payments:
        -  timeout: 5s
        +  timeout: 15s
           retries: 2
           currency: EUR

  credit-limit:
    title: Raise the credit limit of account 7731
    subjects: ["customer:7731"]
    run: credit-7731
    policy: credit-limits
    context: This trade account has paid its last 14 invoices on time.
    draft:
      data:
        account: 7731
        credit_limit: {from: 5000, to: 8000, currency: EUR}
        checks_passed: [payment history, company register]

  newsletter-first-round:
    title: Send the monthly newsletter to 18,400 subscribers
    run: newsletter-31
    policy: newsletter
    revisable: true
    draft: |
      # Three ways to a better morning cup

      1. **Grind just before you brew.** Ground coffee is useless after an hour.
      2. **Weigh it.** Start from 60 g of coffee for a litre of water.
      3. **Let the kettle rest** for half a minute after it boils.

      > New this month: a washed Ethiopian at €12 for 250 g.
    so_far:
      - by: reviewer-1
        action: request_changes
        comment: The Ethiopian costs €14. And we sell ground coffee, so don't call it useless.

  newsletter:
    title: Send the monthly newsletter to 18,400 subscribers
    run: newsletter-31
    policy: newsletter
    revisable: true
    revises: newsletter-first-round
    context: Drafted from this month's product updates. Prices were checked against the catalogue.
    draft: |
      # Three ways to a better morning cup

      1. **Grind just before you brew.** Ground coffee loses much of its aroma within the hour.
      2. **Weigh it.** Start from 60 g of coffee for a litre of water.
      3. **Let the kettle rest** for half a minute after it boils.

      > New this month: a washed Ethiopian at €14 for 250 g.

  reply-1:
    title: Tell the customer that order 1201 ships tomorrow
    subjects: ["customer:4711"]
    policy: replies
    draft: Your order is packed, and leaves our roastery tomorrow morning.
  reply-2:
    title: Send the invoice for order 1164 again
    policy: replies
    draft: Here is the invoice for your order once more. We are sorry that it did not reach you.
  reply-3:
    title: Confirm that subscription 530 is paused
    policy: replies
    draft: Your subscription is paused. Nothing is sent or charged until you resume it.

# Of the flows in examples/.
runs:
  - flow: order
    key: order-2001
    input: {order: 2001, amount: 249, address: "1 Market Square"}
    subjects: ["customer:4711"]
  - {flow: order, key: order-2002, input: {order: 2002, amount: 80, address: ""}}
  - {flow: research, key: brief-7, input: {topics: [cold brew, oat milk, decaf, home roasting]}}
  - {flow: support, key: ticket-310, input: "Order 1187 came a week late. Please refund my 45 euros."}

# Approved at once, and turned away by its webhook.
undeliverable:
  key: voucher-3310
  title: Send a €20 voucher for order 3310
  subjects: ["customer:5340"]
  draft: The parcel came nine days late. Send the customer a **€20** voucher.
