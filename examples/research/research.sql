-- The content of research.db. Larkspur Outfitters and all its figures are invented.
create table documents (path text primary key, title text, author text, published text, period_start text, period_end text, region text, keywords text);
insert into documents values
  ('north-review.md', 'North region review, second quarter of 2026', 'North sales team', '2026-07-08', '2026-04-01', '2026-06-30', 'north', 'tents boots sales stock stores'),
  ('south-review.md', 'South region review, second quarter of 2026', 'South sales team', '2026-07-06', '2026-04-01', '2026-06-30', 'south', 'tents sales stores'),
  ('supplier-notice.html', 'Delay to Ridgeline tents', 'Tent supplier', '2026-05-26', '2026-04-01', '2026-06-30', 'north', 'supplier delivery stock flood north');

create table facts (topic text, statement text, source text);
insert into facts values
  ('delivery_delay', 'The north warehouse got its tents 42 days late, on 2026-05-25.', 'warehouse receipts'),
  ('tent_price', 'A Ridgeline tent cost 200 USD throughout 2026.', 'price list'),
  ('store_count', 'The north had 4 stores all year. The south had 4, and 5 from 2026-05-02.', 'store register');

create table sales (day text, region text, product_line text, units integer, revenue_usd integer);
insert into sales values
  ('2026-01-31', 'north', 'tents', 80, 16000), ('2026-02-28', 'north', 'tents', 90, 18000), ('2026-03-31', 'north', 'tents', 130, 26000),
  ('2026-04-30', 'north', 'tents', 40, 8000), ('2026-05-31', 'north', 'tents', 15, 3000), ('2026-06-30', 'north', 'tents', 125, 25000),
  ('2026-01-31', 'north', 'boots', 70, 8400), ('2026-02-28', 'north', 'boots', 65, 7800), ('2026-03-31', 'north', 'boots', 75, 9000),
  ('2026-04-30', 'north', 'boots', 70, 8400), ('2026-05-31', 'north', 'boots', 72, 8640), ('2026-06-30', 'north', 'boots', 70, 8400),
  ('2026-01-31', 'south', 'tents', 75, 15000), ('2026-02-28', 'south', 'tents', 85, 17000), ('2026-03-31', 'south', 'tents', 110, 22000),
  ('2026-04-30', 'south', 'tents', 120, 24000), ('2026-05-31', 'south', 'tents', 130, 26000), ('2026-06-30', 'south', 'tents', 140, 28000),
  ('2026-01-31', 'south', 'boots', 50, 6000), ('2026-02-28', 'south', 'boots', 55, 6600), ('2026-03-31', 'south', 'boots', 60, 7200),
  ('2026-04-30', 'south', 'boots', 58, 6960), ('2026-05-31', 'south', 'boots', 66, 7920), ('2026-06-30', 'south', 'boots', 68, 8160);
