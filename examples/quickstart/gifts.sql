-- An invented shop. To build gifts.db yourself: sqlite3 gifts.db < gifts.sql
drop table if exists gifts;
create table gifts (id text primary key, title text not null, price real not null, sold integer not null, tags text not null);
insert into gifts values
  ('herb-kit',        'Windowsill herb growing kit',       18.00, 410, 'garden plants seeds cooking'),
  ('pruning-shears',  'Forged steel pruning shears',       32.00, 260, 'garden roses tools'),
  ('watering-can',    'Copper watering can',               44.00, 150, 'garden plants flowers'),
  ('bird-feeder',     'Cedar bird feeder',                 27.50, 190, 'garden birds nature outdoors'),
  ('coffee-grinder',  'Hand coffee grinder',               39.00, 380, 'kitchen espresso beans'),
  ('pour-over-set',   'Ceramic pour-over coffee set',      29.00, 300, 'kitchen filter mug'),
  ('iron-teapot',     'Cast iron teapot',                  42.00, 220, 'tea kitchen'),
  ('tea-sampler',     'Twelve loose-leaf teas',            21.00, 450, 'green herbal drink'),
  ('bread-basket',    'Rattan bread proving basket',       16.50, 240, 'baking bakes baker sourdough kitchen'),
  ('cake-stand',      'Glass cake stand',                  34.00, 120, 'baking bakes baker cakes party'),
  ('spice-box',       'Box of seven whole spices',         24.00, 280, 'cooking cooks chef food kitchen'),
  ('reading-light',   'Clip-on reading light',             14.00, 520, 'books reads novels lamp'),
  ('notebook',        'Linen-bound notebook',              17.00, 470, 'writing writes journal diary drawing'),
  ('watercolours',    'Pocket watercolour set',            26.00, 210, 'painting artist drawing travel'),
  ('packing-cubes',   'Set of four packing cubes',         23.00, 340, 'travel trips luggage'),
  ('steel-flask',     'Insulated steel flask',             28.00, 390, 'hiking hikes camping walks outdoors coffee'),
  ('star-chart',      'Rotating star chart',               12.00, 130, 'astronomy stars space science'),
  ('dinosaur-dig',    'Dinosaur fossil digging kit',       15.00, 310, 'child kids toys science'),
  ('wooden-train',    'Beech wood train set',              48.00, 170, 'child kids toddler toys'),
  ('harbour-jigsaw',  'Harbour jigsaw, 1,000 pieces',      19.00, 290, 'puzzles games family'),
  ('beeswax-candles', 'Pair of beeswax candles',           13.00, 560, 'home housewarming dinner'),
  ('wool-blanket',    'Lambswool blanket',                 69.00, 180, 'home housewarming warm cosy winter'),
  ('cat-hammock',     'Window hammock for a cat',          25.00, 200, 'cats kitten pets'),
  ('thumb-piano',     'Seventeen-note thumb piano',        31.00, 140, 'music instrument kalimba');
