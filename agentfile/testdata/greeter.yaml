name: greeter
instructions: Greet the customer in Spanish.
model: openai/gpt-6-luna
