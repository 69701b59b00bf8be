package gifts

// phrases is what code says to a shopper.
type phrases struct {
	askBudget, askOtherCurrency, askInterests, askTheRest string
	fits, matches                                         string
	noneFit, fewFit, general, budget, avoided             string
	vendorDown, ownCatalog, sample                        string
}

func phrasesIn(language string) phrases {
	if language == "es" {
		return phrases{
			askBudget:        "¿Cuánto quieres gastar como máximo, en %s?",
			askOtherCurrency: "Los precios de esta tienda están en %s. ¿Cuál es tu presupuesto en esa moneda?",
			askInterests:     "¿Qué le gusta a esa persona?",
			askTheRest:       "Si falta algo, dime también la ocasión, qué debo evitar y a qué país se envía.",
			fits:             "Entra en tu presupuesto.",
			matches:          "Encaja con lo que buscas (%s) y entra en tu presupuesto.",
			noneFit:          "Ningún regalo cumple lo que pides. Prueba con más presupuesto o menos restricciones.",
			fewFit:           "Hay pocos regalos que cumplan lo que pides: solo %d.",
			general:          "Nada coincide con sus gustos, así que estas son ideas generales.",
			budget:           "Presupuesto: hasta %s.",
			avoided:          "Se ha evitado: %s.",
			vendorDown:       "No hubo respuesta de %s, así que faltan sus regalos.",
			ownCatalog:       "nuestro catálogo",
			sample:           "Son productos de ejemplo: ninguno está a la venta.",
		}
	}
	return phrases{
		askBudget:        "What is the most that you want to spend, in %s?",
		askOtherCurrency: "This shop's prices are in %s. What is your budget in that currency?",
		askInterests:     "What does the person like?",
		askTheRest:       "If you have not yet, tell me also the occasion, anything to avoid, and the country to ship to.",
		fits:             "It is within your budget.",
		matches:          "It matches what you asked for (%s), within your budget.",
		noneFit:          "No gift fits. Try a higher budget or fewer restrictions.",
		fewFit:           "Few gifts fit: only %d.",
		general:          "Nothing matched their interests, so these are general ideas.",
		budget:           "Budget: up to %s.",
		avoided:          "Avoided: %s.",
		vendorDown:       "There was no answer from %s, so its gifts are left out.",
		ownCatalog:       "our catalogue",
		sample:           "These are sample products: none is for sale.",
	}
}
