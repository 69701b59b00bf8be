package wish

// The words here are folded, and a list has a space at each end.
const (
	englishFiller = " a an the for my our his her their him he she they them it its i we you me am is are was be been has have had do " +
		"does did doesn don isn can cannot could would will should to of in on at by with from about around as and or but " +
		"who that this these those what which some something anything any all very really so too just only also much lot " +
		"lots more most than please thanks want wants need needs looking look find get give buy got gift gifts present " +
		"presents idea ideas suggest year years old age aged up under over budget price dollars likes like loves love " +
		"enjoys into fan new good nice best great cheap cheaper expensive made make containing contains related stuff " +
		"things thing kind eat eats wear wears use uses stand already owns big huge time ideally maybe if there one other " +
		"else no "
	spanishFiller = " a un una unos unas el la los las lo le les mi mis su sus tu nuestro nuestra se me de del al en con sin por para " +
		"que quien y o pero es son esta estan ser tiene tengo hay muy mucho mucha mas menos algo nada cualquier todo toda " +
		"tambien solo ya favor gracias quiero quiere busco buscando necesito comprar regalar regalo regalos detalle anos " +
		"edad hasta presupuesto precio dolares gusta gustan encanta encantan aficionado aficionada nuevo nueva bueno " +
		"buena bonito mejor barato caro hecho hecha tenga lleve contenga sea sean cosa cosas tipo come comer usa usar " +
		"puede ella ellos este ese eso como cumple no "
	// people and occasions say who a gift is for, and would only mislead a search.
	people = " friend friends colleague coworker boss mom mum mother dad father parents sister brother wife husband partner " +
		"girlfriend boyfriend daughter aunt uncle niece nephew cousin grandma grandmother grandpa grandfather neighbour " +
		"neighbor someone person man woman birthday christmas anniversary wedding graduation retirement amigo amiga " +
		"colega companero companera trabajo jefe jefa madre mama padre papa padres hermano hermana esposo esposa marido " +
		"mujer pareja novio novia hijo hija tio tia sobrino sobrina primo prima abuelo abuela vecino vecina alguien " +
		"persona hombre cumpleanos navidad aniversario boda graduacion jubilacion "
	refusals = " no not non nothing never without except excluding exclude avoid avoids skip neither cannot dont doesnt cant hate " +
		"hates dislike dislikes detests loathes allergic intolerant quit stopped taboo taboos sin nada nunca ni excepto " +
		"salvo menos evita evitar evite odia odian detesta alergico alergica alergia intolerante dejo tabu tabues ningun " +
		"ninguna ninguno tampoco "
	likings = " like likes love loves enjoy enjoys into fan prefers adores gusta gustan encanta encantan prefiere adora apasiona " +
		"aficionado aficionada "
	// diets are taboos in themselves.
	diets = " vegan vegano vegana vegetarian vegetariano vegetariana sober sobrio sobria teetotal teetotaler teetotaller " +
		"abstemio abstemia celiac coeliac celiaco celiaca diabetic diabetico diabetica "
)

const (
	meat   = " meat carne ham jamon pork cerdo beef ternera bacon sausage salami chorizo jerky chicken pollo barbecue "
	dairy  = " milk leche cheese queso butter mantequilla yogurt yogur "
	sweets = " chocolate candy caramelo praline bombones fudge cookie galleta honey miel "
)

// families says what a taboo stands for. Any of the names rules out all the names and all the members.
var families = []struct{ names, members string }{
	{"alcohol alcoholic alcoholico alcoholica booze liquor licor drink drinker bebe beber bebida toma tomar sober sobrio sobria teetotal teetotaler teetotaller abstemio abstemia", "wine vino beer cerveza whisky whiskey gin ginebra rum ron vodka tequila mezcal brandy bourbon champagne cava prosecco cider sidra cocktail coctel liqueur"},
	{"wine vino", "champagne cava prosecco"},
	{"beer cerveza", "ale lager"},
	{"leather cuero piel", "suede goatskin"},
	{"wool lana", "merino cashmere"},
	{"nut nuez fruto", "hazelnut avellana almond almendra walnut peanut cacahuete mani cashew pistachio pistacho pecan praline"},
	{"peanut cacahuete cacahuate mani", ""},
	{"gluten wheat trigo celiac coeliac celiaco celiaca", "bread pasta sourdough cookie galleta beer cerveza"},
	{"meat carne vegetarian vegetariano vegetariana", meat},
	{"pork cerdo", "ham jamon bacon salami chorizo"},
	{"dairy lactose lacteo lactosa milk leche", dairy},
	{"vegan vegano vegana", meat + dairy + "leather cuero suede wool lana silk seda honey miel feather"},
	{"sweets dulce sugar azucar candy diabetic diabetico diabetica", sweets},
	{"fragrance fragancia perfume scent scented perfumado perfumada aroma", "cologne colonia incense incienso diffuser"},
	{"caffeine cafeina", "coffee cafe espresso tea matcha mate"},
	{"coffee cafe", "espresso"},
	{"tea te", "teapot matcha"},
	{"candle vela", ""},
	{"mug taza", ""},
	{"book libro", ""},
	{"sock calcetin", ""},
	{"toy juguete", ""},
	{"knife knives cuchillo", "navaja"},
	{"jewelry jewellery joya joyeria", "earring necklace bracelet pendientes pulsera"},
	{"clothes clothing ropa", "shirt camiseta sweater hoodie socks calcetines scarf bufanda vest"},
	{"videogame videojuego video", "console consola arcade"},
	{"tobacco tabaco smoke smoking fuma fumar", "cigar cigarette ashtray cenicero"},
}

var countries = map[string]string{
	"US": " us usa unitedstates estadosunidos eeuu ",
	"GB": " uk gb unitedkingdom britain england scotland reinounido inglaterra ",
	"ES": " spain espana ",
	"MX": " mx mexico ",
	"CA": " canada ",
	"AR": " argentina ",
	"CL": " chile ",
	"CO": " colombia ",
	"PE": " peru ",
	"UY": " uruguay ",
	"EC": " ecuador ",
	"VE": " venezuela ",
	"CR": " costarica ",
	"BR": " brazil brasil ",
	"PT": " portugal ",
	"FR": " france francia ",
	"DE": " germany alemania ",
	"IT": " italy italia ",
	"NL": " netherlands paisesbajos holanda ",
	"IE": " ireland irlanda ",
	"AU": " australia ",
	"NZ": " newzealand nuevazelanda ",
	"JP": " japan japon ",
	"IN": " india ",
}

var numberWords = map[string]int{
	"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8, "nine": 9, "ten": 10,
	"eleven": 11, "twelve": 12, "thirteen": 13, "fourteen": 14, "fifteen": 15, "sixteen": 16, "seventeen": 17,
	"eighteen": 18, "nineteen": 19, "twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70,
	"eighty": 80, "ninety": 90, "uno": 1, "dos": 2, "tres": 3, "cuatro": 4, "cinco": 5, "seis": 6, "siete": 7,
	"ocho": 8, "nueve": 9, "diez": 10, "once": 11, "doce": 12, "trece": 13, "catorce": 14, "quince": 15,
	"dieciseis": 16, "diecisiete": 17, "dieciocho": 18, "diecinueve": 19, "veinte": 20, "veintiuno": 21,
	"veintidos": 22, "veintitres": 23, "veinticuatro": 24, "veinticinco": 25, "veintiseis": 26, "veintisiete": 27,
	"veintiocho": 28, "veintinueve": 29, "treinta": 30, "cuarenta": 40, "cincuenta": 50, "sesenta": 60,
	"setenta": 70, "ochenta": 80, "noventa": 90, "cien": 100, "ciento": 100, "doscientos": 200, "trescientos": 300,
	"cuatrocientos": 400, "quinientos": 500, "seiscientos": 600, "setecientos": 700, "ochocientos": 800,
	"novecientos": 900,
}
